//! Gzip for a page, which compresses what many readers get only once.
//!
//! Blocks of DEFLATE that were made apart can follow each other, if each ends on a whole byte. So
//! `base.html` marks where to cut a page, and the compressed pieces are cached by their own bytes.

use std::{cell::RefCell, sync::LazyLock};

use axum::body::Bytes;
use libdeflater::Compressor;
use memchr::memmem::Finder;
use moka::{policy::EvictionPolicy, sync::Cache};
use zlib_rs::{Deflate, DeflateFlush, Status};

const CUT: &str = "<!--cut-->";
const MAX_CACHED_BYTES: u64 = 8 << 20;

/// A page this long is mostly a table. There zlib's quickest level takes a third less time than
/// libdeflate's, for a quarter more bytes. On prose it is no faster.
const MIN_QUICK_BYTES: usize = 16 << 10;
const WINDOW_BITS: u8 = 15;

thread_local! {
    static QUICK: RefCell<Deflate> = RefCell::new(raw_deflate(1));
}

/// It says DEFLATE, with no name, time or system.
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const GZIP_TRAILER_BYTES: usize = 8;
const STORED_HEADER_BYTES: usize = 5;

type Pieces = Cache<Box<[u8]>, Bytes>;

static MENUS: LazyLock<Pieces> = LazyLock::new(new_cache);
static CONTENTS: LazyLock<Pieces> = LazyLock::new(new_cache);

/// An extension that marks a page whose content is the same for many readers, and for long.
#[derive(Clone, Copy)]
pub struct SameForMany;

fn new_cache() -> Pieces {
    Pieces::builder()
        .max_capacity(MAX_CACHED_BYTES)
        .weigher(|plain, packed| (plain.len() + packed.len()).try_into().unwrap_or(u32::MAX))
        .eviction_policy(EvictionPolicy::lru())
        .build()
}

/// The compressed page. It is `None` for what is not cut as a page is.
pub fn gzip(compressor: &mut Compressor, page: &[u8], is_same_for_many: bool) -> Option<Vec<u8>> {
    let (title, rest) = cut(page)?;
    let (menu, rest) = cut(rest)?;
    let (account, content) = cut(rest)?;

    let menu = cached(&MENUS, menu, || deflate_unfinished(menu))?;
    let content = if is_same_for_many {
        cached(&CONTENTS, content, || Some(Bytes::copy_from_slice(&deflate(compressor, content)?)))?
    } else if content.len() >= MIN_QUICK_BYTES {
        QUICK.with_borrow_mut(|zlib| deflate_by(zlib, content, DeflateFlush::Finish))?.into()
    } else {
        deflate(compressor, content)?.into()
    };

    let overhead = GZIP_HEADER.len() + 2 * STORED_HEADER_BYTES + GZIP_TRAILER_BYTES;
    let length = title.len() + menu.len() + account.len() + content.len();
    let mut packed = Vec::with_capacity(overhead + length);

    packed.extend(GZIP_HEADER);
    store(title, &mut packed)?;
    packed.extend_from_slice(&menu);
    store(account, &mut packed)?;
    packed.extend_from_slice(&content);
    packed.extend(libdeflater::crc32(page).to_le_bytes());
    packed.extend(u32::try_from(page.len()).ok()?.to_le_bytes());
    Some(packed)
}

/// Splits the text after its first mark.
fn cut(text: &[u8]) -> Option<(&[u8], &[u8])> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(CUT));

    Some(text.split_at(FINDER.find(text)? + CUT.len()))
}

fn cached(cache: &Pieces, plain: &[u8], make: impl FnOnce() -> Option<Bytes>) -> Option<Bytes> {
    if let Some(packed) = cache.get(plain) {
        return Some(packed);
    }

    let packed = make()?;
    cache.insert(plain.into(), packed.clone());
    Some(packed)
}

/// Adds a block that holds the bytes as they are. A piece that is short gains little otherwise.
fn store(plain: &[u8], packed: &mut Vec<u8>) -> Option<()> {
    let length = u16::try_from(plain.len()).ok()?;

    packed.push(0);
    packed.extend(length.to_le_bytes());
    packed.extend((!length).to_le_bytes());
    packed.extend_from_slice(plain);
    Some(())
}

/// Blocks that others can follow. libdeflate always ends the stream.
fn deflate_unfinished(plain: &[u8]) -> Option<Bytes> {
    let packed = deflate_by(&mut raw_deflate(6), plain, DeflateFlush::SyncFlush)?;
    Some(Bytes::copy_from_slice(&packed))
}

fn raw_deflate(level: i32) -> Deflate {
    let has_zlib_header = false;
    Deflate::new(level, has_zlib_header, WINDOW_BITS)
}

fn deflate_by(zlib: &mut Deflate, plain: &[u8], ending: DeflateFlush) -> Option<Vec<u8>> {
    let mut packed = vec![0; zlib_rs::compress_bound(plain.len())];
    zlib.reset();
    let status = zlib.compress(plain, &mut packed, ending).ok()?;

    // Where the room ran out, something may be left unwritten.
    let length = zlib.total_out() as usize;
    let is_whole = status == Status::StreamEnd || length < packed.len();

    packed.truncate(length);
    is_whole.then_some(packed)
}

/// The blocks that end the stream.
fn deflate(compressor: &mut Compressor, plain: &[u8]) -> Option<Vec<u8>> {
    let mut packed = vec![0; compressor.deflate_compress_bound(plain.len())];
    let length = compressor.deflate_compress(plain, &mut packed).ok()?;

    packed.truncate(length);
    Some(packed)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use libdeflater::Decompressor;

    use super::*;

    #[test]
    fn a_page_comes_back_whole_whichever_of_its_pieces_were_cached() {
        let random = &mut Rng::with_seed(22);
        let compressor = &mut Compressor::default();
        let pieces = [0, 1, 40, 3000, 20_000].map(|words| {
            let choices = ["<p>", "é", "alice ", "\0", "</a>"];
            (0..words).map(|_| random.choice(choices).unwrap()).collect::<String>()
        });

        for _ in 0..200 {
            let parts = [4, 5, 4, 5, 5].map(|kinds| pieces[random.usize(..kinds)].as_str());
            let page = parts[..random.usize(4..=5)].join(CUT);
            let packed = gzip(compressor, page.as_bytes(), random.bool()).unwrap();

            let mut unpacked = vec![0; page.len()];
            Decompressor::new().gzip_decompress(&packed, &mut unpacked).unwrap();
            assert!(unpacked == page.as_bytes());
        }
    }

    #[test]
    fn a_text_that_is_cut_otherwise_is_left_to_the_caller() {
        let long_title = "a".repeat(70_000);

        for text in [["a", "b", "c"].join(CUT), [&long_title, "b", "c", "d"].join(CUT)] {
            assert_eq!(gzip(&mut Compressor::default(), text.as_bytes(), true), None);
        }
    }
}
