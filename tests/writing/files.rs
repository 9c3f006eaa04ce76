use std::fs;
use std::io::Read;
use std::path::Path;

use pipescript::ErrorKind;
use pipescript::formats::Compression;

use super::*;

fn save(path: &Path, json: &str, options: &WriteOptions) -> Result<()> {
    write(Writer::create(Target::File(path.into()), options)?, &points(json), 1)
}

fn plain() -> WriteOptions {
    WriteOptions { values: true, ..WriteOptions::default() }
}

fn unpacked(bytes: &[u8], compression: Compression) -> String {
    let mut text = String::new();
    match compression {
        Compression::Gzip => flate2::read::MultiGzDecoder::new(bytes).read_to_string(&mut text),
        Compression::Zstd => zstd::Decoder::new(bytes).unwrap().read_to_string(&mut text),
    }
    .unwrap();
    text
}

#[test]
fn the_extension_gives_format_and_compression() {
    let folder = tempfile::tempdir().unwrap();
    for (name, compression) in [("a.CSV.gz", Compression::Gzip), ("a.csv.zst", Compression::Zstd)] {
        let path = folder.path().join(name);
        save(&path, r#"[{"a": 1}, {"b": 2}]"#, &plain()).unwrap();
        assert_eq!(unpacked(&fs::read(&path).unwrap(), compression), "a,b\n1,\n,2\n");
        let options = WriteOptions { compression: Some(compression), ..values(Format::Jsonl) };
        assert_eq!(unpacked(&bytes(&[], &options), compression), "");
    }
}

#[test]
fn packed_bytes_do_not_depend_on_threads() {
    let points: Vec<_> = (0..70).map(|t| Datapoint::at(t, t.to_string().repeat(50_000))).collect();
    let options = |threads| WriteOptions { compression: Some(Compression::Zstd), threads, ..to(Format::Jsonl) };
    let packed = bytes(&points, &options(Some(2)));
    assert!(packed == bytes(&points, &options(Some(1))));
    assert!(unpacked(&packed, Compression::Zstd).into_bytes() == bytes(&points, &to(Format::Jsonl)));
}

#[test]
fn an_unfinished_writer_leaves_the_old_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    let writer = Writer::create(Target::File(path.clone()), &plain()).unwrap();
    writer.write(batch(&points("[1]"))).unwrap();
    let staged = writer.stage().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    drop(staged);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn appending_gives_what_one_run_would() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["a.json", "a.jsonl", "a.csv", "a.csv.gz", "a.json.zst"];
    for name in names.into_iter().chain(cfg!(feature = "parquet").then_some("a.parquet")) {
        let all = points(r#"[{"a": {"x": 1}}, {"a": {"x": 2.5}, "b": "y"}, {"b": "z"}]"#);
        let (whole, parts) = (folder.path().join(name), folder.path().join(format!("parts-{name}")));
        write(Writer::create(Target::File(whole.clone()), &WriteOptions::default()).unwrap(), &all, 1).unwrap();
        for part in [&all[..1], &[], &all[1..]] {
            let append = WriteOptions { append: true, ..WriteOptions::default() };
            write(Writer::create(Target::File(parts.clone()), &append).unwrap(), part, 1).unwrap();
        }
        assert_eq!(fs::read(parts).unwrap(), fs::read(whole).unwrap(), "{name}");
    }
}

#[test]
fn appending_copes_with_other_programs_files() {
    let folder = tempfile::tempdir().unwrap();
    let appended = |name: &str, old: &str| {
        let path = folder.path().join(name);
        fs::write(&path, old).unwrap();
        save(&path, r#"[{"a": 1}]"#, &WriteOptions { append: true, ..plain() })
            .map(|()| fs::read_to_string(path).unwrap())
    };
    assert_eq!(appended("a.csv", "\u{feff}b,a\r\n2,3").unwrap(), "b,a\n2,3\n,1\n");
    assert_eq!(appended("a.jsonl", "0").unwrap(), "0\n{\"a\":1}\n");
    assert_eq!(appended("a.json", "[ ]\r\n").unwrap(), "[\n{\"a\":1}\n]\n");
    assert!(appended("b.json", "{}").unwrap_err().message().ends_with("no JSON array to add to"));
    assert!(appended("b.csv", "a;b\n1;2\n").unwrap_err().message().contains("delimiter"));
}

/// A stream with room for so many bytes.
struct Full(usize, io::ErrorKind);

impl Write for Full {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(1).ok_or(self.1)?;
        Ok(bytes.len().min(1))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_failure_of_the_nth_write_is_reported() {
    let points = points(r#"[{"a": 1}, {"b": "x"}]"#);
    for format in Format::ALL.into_iter().filter(|&format| cfg!(feature = "parquet") || format != Format::Parquet) {
        for compression in [None, Some(Compression::Gzip)] {
            let options = WriteOptions { compression, ..to(format) };
            let outcome = |room, kind| {
                let writer = Writer::create(Target::Stream(Box::new(Full(room, kind))), &options).unwrap();
                write(writer, &points, 1).map_err(|error| error.kind())
            };
            let needed = bytes(&points, &options).len();
            (0..needed).for_each(|room| assert_eq!(outcome(room, io::ErrorKind::StorageFull), Err(ErrorKind::Io)));
            assert_eq!(outcome(needed, io::ErrorKind::StorageFull), Ok(()));
            assert_eq!(outcome(3, io::ErrorKind::BrokenPipe), Err(ErrorKind::ClosedPipe));
        }
    }
}

#[test]
fn a_folder_or_a_missing_one_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("missing/out.json")] {
        let error = Writer::create(Target::File(path.clone()), &plain()).err().unwrap();
        assert!(error.message().starts_with(&format!("cannot write {}: ", path.display())), "{error}");
        assert!(!error.message().contains(".pipescript-"), "{error}");
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::Command;

    use super::*;

    #[test]
    fn permissions_are_those_of_the_old_file_or_of_any_new_one() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new, usual] = ["old.jsonl", "new.jsonl", "usual"].map(|name| folder.path().join(name));
        fs::write(&usual, "").unwrap();
        fs::write(&old, "").unwrap();
        fs::set_permissions(&old, fs::Permissions::from_mode(0o640)).unwrap();
        save(&old, "[1]", &plain()).and_then(|()| save(&new, "[1]", &plain())).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&old), mode(&new)), (0o640, mode(&usual)));
    }

    #[test]
    fn a_link_stays_and_its_target_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link.jsonl");
        symlink("target", &link).unwrap();
        for (data, expected) in [("[1]", "1\n"), ("[2]", "2\n")] {
            save(&link, data, &plain()).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), expected);
        }
    }

    #[test]
    fn a_named_pipe_is_written_to_and_stays() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe.jsonl");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        std::thread::scope(|scope| {
            scope.spawn(|| save(&pipe, "[1]", &plain()).unwrap());
            assert_eq!(fs::read_to_string(&pipe).unwrap(), "1\n");
        });
        assert!(pipe.metadata().unwrap().file_type().is_fifo());
    }
}
