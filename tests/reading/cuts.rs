//! An input that is cut short gives a right prefix, and an error wherever its format can tell.

use std::io::Write;

use crate::support::{Seen, bytes, options, run_on};

const LINES: &str = "{\"t\":1,\"d\":\"é\"}\n{\"t\":2,\"d\":[true,1.5e3]}\n{\"t\":3,\"d\":345}\n";
const TABLE: &str = "t,d\n1,\"a\nb\"\n2,345\n3,678\n";

/// What each proper prefix of `text` gives, which must be the start of what all of it gives.
fn cuts(name: &str, text: &[u8]) -> Vec<Seen> {
    let read = |len| run_on("$", vec![bytes(name, &text[..len])], &options(|options| options.block_bytes = 16), 2);
    let (all, cuts) = (read(text.len()).ok(), Vec::from_iter((0..text.len()).map(read)));
    assert_eq!(all.len(), 3);
    cuts.iter().enumerate().for_each(|(len, cut)| assert!(all.starts_with(&cut.outputs), "at {len}: {cut:?}"));
    cuts
}

#[test]
fn an_array_fails_at_any_byte() {
    for text in [format!("[{}]", LINES.trim().replace('\n', ",")), "[12, 345, 6.75]".into()] {
        assert!(cuts("a.json", text.as_bytes())[1..].iter().all(|cut| cut.error.is_some()));
    }
}

#[test]
fn lines_fail_anywhere_but_between_records() {
    for (len, cut) in cuts("a.jsonl", LINES.as_bytes()).iter().enumerate() {
        assert_eq!(cut.error.is_none(), matches!(LINES.as_bytes()[..len], [] | [.., b'}' | b'\n']), "at {len}");
    }
}

#[test]
fn packed_files_fail_at_any_byte() {
    for (name, text) in [("a.jsonl", LINES), ("a.csv", TABLE)] {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        gzip.write_all(text.as_bytes()).unwrap();
        for (extension, packed) in
            [("gz", gzip.finish().unwrap()), ("zst", zstd::encode_all(text.as_bytes(), 0).unwrap())]
        {
            for (len, cut) in cuts(&format!("{name}.{extension}"), &packed).into_iter().enumerate() {
                assert!(cut.error.is_some_and(|error| error.contains("cut short")), "{name}.{extension} at {len}");
            }
            assert_eq!(
                run_on("$", vec![bytes("in", packed.repeat(2))], &options(|options| options.skip_bad = true), 1)
                    .ok()
                    .len(),
                6
            );
        }
    }
}
