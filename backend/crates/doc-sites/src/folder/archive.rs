//! Unpacking a zip or tar archive in memory.

use std::{
    collections::BTreeMap,
    io::{Cursor, Read},
};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use hpc_portal_shared::words;

use super::paths;

const MAX_ENTRIES: usize = 20_000;
/// An archive may unpack to this many times the limit on its own size.
const MAX_GROWTH: u64 = 4;

type Files = BTreeMap<String, Vec<u8>>;

pub fn is_archive_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".zip", ".tar", ".tar.gz", ".tgz"].iter().any(|ending| name.ends_with(ending))
}

/// The files of a zip, tar or gzipped tar archive. A folder that holds them all is left out.
pub fn unpack(bytes: &[u8], max_archive_bytes: u64) -> Result<Files> {
    let max_bytes = max_archive_bytes * MAX_GROWTH;
    let mut unpacked = Unpacked { files: Files::new(), entries: 0, bytes: 0, max_bytes };

    let outcome = match bytes {
        [b'P', b'K', 3 | 5, ..] => unpacked.read_zip(bytes),
        // The reader holds a long name whole, so the stream itself is bounded too.
        [0x1f, 0x8b, ..] => unpacked.read_tar(&mut GzDecoder::new(bytes).take(max_bytes * 2)),
        _ => unpacked.read_tar(&mut { bytes }),
    };
    outcome.context("the archive cannot be unpacked")?;

    Ok(without_top_folder(unpacked.files))
}

struct Unpacked {
    files: Files,
    entries: usize,
    bytes: u64,
    max_bytes: u64,
}

impl Unpacked {
    fn read_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;

        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            self.add(&name, entry.is_file(), &mut entry)?;
        }
        Ok(())
    }

    fn read_tar(&mut self, stream: &mut dyn Read) -> Result<()> {
        for entry in tar::Archive::new(&mut *stream).entries()? {
            // The reader's own message quotes the bytes that it took for a header.
            let mut entry = entry.ok().context("it is damaged, or neither zip nor tar")?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            self.add(&name, entry.header().entry_type().is_file(), &mut entry)?;
        }

        // An archive that was cut off between two files lacks the empty blocks that end a whole one.
        let rest = std::io::copy(stream, &mut std::io::sink())?;
        ensure!(rest > 0, "it is cut off");
        Ok(())
    }

    fn add(&mut self, name: &str, is_file: bool, content: &mut dyn Read) -> Result<()> {
        self.entries += 1;
        ensure!(self.entries <= MAX_ENTRIES, "it holds more than 20,000 files");

        let mut bytes = Vec::new();
        self.bytes += content.take(self.max_bytes - self.bytes + 1).read_to_end(&mut bytes)? as u64;
        ensure!(
            self.bytes <= self.max_bytes,
            "it holds more than {}",
            words::bytes(self.max_bytes)
        );

        let path =
            paths::resolve("", "", name).with_context(|| format!("{name} leads out of it"))?;
        if is_file && !paths::is_left_out(&path) {
            self.files.insert(path, bytes);
        }
        Ok(())
    }
}

fn without_top_folder(files: Files) -> Files {
    let top = files.keys().next().and_then(|first| first.split_once('/'));
    let Some(prefix) = top.map(|(top, _)| format!("{top}/")) else { return files };
    if !files.keys().all(|path| path.starts_with(&prefix)) {
        return files;
    }

    files.into_iter().map(|(path, bytes)| (path[prefix.len()..].to_owned(), bytes)).collect()
}
