//! Compiled kernels on disk. The cache only ever saves time: whatever is wrong with it, the kernel is compiled.
//!
//! An entry is named by the hash of all that went into it, and holds a checksum and then the machine code. It is
//! written under another name and renamed, so that processes can share the folder.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

const MAX_BYTES: u64 = 256 << 20;

/// A folder of compiled kernels.
#[derive(Debug)]
pub struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

/// The name of a kernel's entry, given all that goes into it: the compiler, its options and the source.
pub fn key<'a>(ingredients: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    ingredients.into_iter().for_each(|text| hash.update(text));
    format!("{:x}", hash.finalize())
}

impl DiskCache {
    /// The cache under `WINDROW_CACHE_DIR`, or else under the user's cache folder, if that can be used.
    pub fn open_default() -> Option<Self> {
        let given = std::env::var_os("WINDROW_CACHE_DIR").filter(|folder| !folder.is_empty());
        let root = given.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("windrow")))?;
        Self::open(&root, MAX_BYTES)
            .inspect_err(|cause| tracing::warn!(?root, %cause, "kernels are not cached on disk"))
            .ok()
    }

    fn open(root: &Path, max_bytes: u64) -> io::Result<Self> {
        let folder = root.join("kernels");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        // Whoever can write an entry can run code on this user's GPU.
        let metadata = fs::metadata(&folder)?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            return Err(io::Error::other("the folder is not private to this user"));
        }
        Ok(Self { folder, max_bytes })
    }

    /// The machine code under a key, if it is there and whole.
    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.folder.join(key);
        let entry = fs::read(&path).ok()?;
        let (checksum, code) = entry.split_first_chunk::<32>()?;
        // The time of last use decides what is evicted.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        (*checksum == Self::checksum(key, code)).then(|| code.to_vec())
    }

    /// Keeps machine code, and evicts the least recently used entries beyond the size limit.
    pub fn store(&self, key: &str, code: &[u8]) {
        if let Err(cause) = self.write(key, code).and_then(|()| self.evict()) {
            tracing::warn!(folder = ?self.folder, %cause, "a kernel was not cached on disk");
        }
    }

    fn checksum(key: &str, code: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(key).chain_update(code).finalize().into()
    }

    fn write(&self, key: &str, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&Self::checksum(key, code), code].concat())?;
        file.persist(self.folder.join(key))?;
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        // Another process may remove entries meanwhile.
        let described = |entry: fs::DirEntry| {
            entry.metadata().and_then(|file| Ok((file.modified()?, file.len(), entry.path()))).ok()
        };
        let mut entries = Vec::from_iter(fs::read_dir(&self.folder)?.flatten().filter_map(described));
        entries.sort();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > self.max_bytes {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    fn fresh(max_bytes: u64) -> (tempfile::TempDir, DiskCache) {
        let root = tempfile::tempdir().unwrap();
        let cache = DiskCache::open(root.path(), max_bytes).unwrap();
        (root, cache)
    }

    #[test]
    fn the_key_covers_every_ingredient() {
        let keys = [key(["nvrtc 13", "a"]), key(["nvrtc 13", "b"]), key(["nvrtc 12", "a"])];
        assert_eq!(std::collections::HashSet::from(keys.clone()).len(), 3);
        assert_eq!(keys[0], key(["nvrtc 13", "a"]));
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_is_replaced() {
        let (_root, cache) = fresh(MAX_BYTES);
        cache.store("other", b"other code");
        cache.store("kernel", b"machine code");
        let path = cache.folder.join("kernel");
        let misplaced = fs::read(cache.folder.join("other")).unwrap();
        let whole = fs::read(&path).unwrap();
        let flipped = Vec::from_iter(whole.iter().enumerate().map(|(k, byte)| byte ^ u8::from(k == 40)));
        for damaged in [&whole[..whole.len() - 1], &whole[..7], &[], &flipped, &misplaced] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.load("kernel"), None);
            cache.store("kernel", b"machine code");
            assert_eq!(cache.load("kernel").unwrap(), b"machine code");
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_loses_only_new_entries() {
        let (root, cache) = fresh(MAX_BYTES);
        cache.store("old", b"code");
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o500)).unwrap();
        let reopened = DiskCache::open(root.path(), MAX_BYTES).unwrap();
        reopened.store("new", b"code");
        assert_eq!(reopened.load("old").unwrap(), b"code");
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o700)).unwrap();

        // Permissions do not stop root, but this does.
        fs::remove_dir_all(&cache.folder).unwrap();
        fs::write(&cache.folder, "").unwrap();
        cache.store("new", b"code");
        assert_eq!(cache.load("new"), None);
        assert!(DiskCache::open(root.path(), MAX_BYTES).is_err());
    }

    #[test]
    fn the_folder_is_private_or_is_not_used() {
        let (root, cache) = fresh(MAX_BYTES);
        assert_eq!(fs::metadata(&cache.folder).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o770)).unwrap();
        assert!(DiskCache::open(root.path(), MAX_BYTES).is_err());
    }

    #[test]
    fn the_least_recently_used_entries_are_evicted() {
        let (_root, cache) = fresh(3 * 132);
        for (age, name) in [(30, "a"), (20, "b"), (10, "c")] {
            cache.store(name, &[7; 100]);
            File::open(cache.folder.join(name))
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        assert!(cache.load("a").is_some());
        cache.store("d", &[7; 100]);
        assert_eq!(["a", "b", "c", "d"].map(|name| cache.load(name).is_some()), [true, false, true, true]);
    }

    #[test]
    fn two_processes_see_only_whole_entries() {
        const SHARED: &str = "WINDROW_TEST_SHARED_CACHE";
        let contend = |root: &Path, fill: u8| {
            let cache = DiskCache::open(root, MAX_BYTES).unwrap();
            for _ in 0..100 {
                cache.store("kernel", &[fill; 8192]);
                let code = cache.load("kernel").expect("a whole entry");
                assert!(code == [1; 8192] || code == [2; 8192]);
            }
        };
        if let Some(root) = std::env::var_os(SHARED) {
            return contend(root.as_ref(), 2);
        }
        let root = tempfile::tempdir().unwrap();
        let mut other = Command::new(std::env::current_exe().unwrap());
        let other =
            other.arg("two_processes").env(SHARED, root.path()).stdout(std::process::Stdio::piped()).spawn().unwrap();
        contend(root.path(), 1);
        assert!(other.wait_with_output().unwrap().status.success());
    }
}
