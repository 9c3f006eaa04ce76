//! `pipescript new`.

use std::fs;
use std::path::Path;

use super::{Project, SETTINGS};
use crate::pipeline::stage::cannot_write;
use crate::{Error, Result};

macro_rules! starter {
    ($name:literal) => {
        ($name, include_str!(concat!("starter/", $name)))
    };
}

const FILES: [(&str, &str); 11] = [
    starter!("config/catalog.toml"),
    starter!("config/parameters.toml"),
    starter!("data/readings.csv"),
    starter!("pipelines/summarise.toml"),
    starter!("systems/all.toml"),
    starter!("tests/summarise.jsonl"),
    starter!("transforms/temperature.ps"),
    ("config/credentials.toml", include_str!("starter/config/secrets.toml")),
    (".gitignore", "config/credentials.toml\n.pipescript/\n.*.pipescript/\n__pycache__/\n"),
    ("datahandlers/.gitkeep", ""),
    ("notebooks/.gitkeep", ""),
];

impl Project {
    /// Makes a small project that runs, and passes its tests.
    ///
    /// # Errors
    /// If `folder` holds anything that is not hidden, or cannot be written.
    pub fn create(folder: &Path) -> Result<Self> {
        let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        if folder.is_file() || folder.read_dir().is_ok_and(|entries| entries.flatten().any(is_visible)) {
            return Err(Error::script(format_args!("{} exists already, and is not an empty folder", folder.display())));
        }
        write_all(folder).map_err(|error| cannot_write(folder, error))?;
        Self::open(folder)
    }
}

fn write_all(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let name = folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let settings = format!(include_str!("starter/settings.toml"), toml::Value::from(name));
    for (name, text) in FILES.into_iter().chain([(SETTINGS, &*settings)]) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // A fresh clone may have a `.gitignore` of its own, which is added to.
        let old = fs::read_to_string(&path).map(|old| old + "\n").unwrap_or_default();
        fs::write(&path, old + text)?;
    }
    #[cfg(unix)]
    fs::set_permissions(folder.join("config/credentials.toml"), std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(())
}
