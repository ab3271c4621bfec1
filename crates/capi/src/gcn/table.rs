//! The tables in which a PS4 shader looks up the descriptors that cannot be traced to user data.

use std::sync::OnceLock;

use relume::gcn::DescriptorTable;

use crate::error::{RelumeError, RelumeStatus, guard};
use crate::output::split;
use crate::pointers::{borrow_mut, free, into_handle, list, store};

/// Numbers the T#s or the S#s that a shader may come across. One table may serve all shaders.
pub struct RelumeGcnTable {
    inner: DescriptorTable,
    /// These are made when they are first asked for.
    words: OnceLock<Vec<u32>>,
}

/// Makes an empty table of S#s, or else of T#s.
#[unsafe(no_mangle)]
pub extern "C" fn relume_gcn_table_new(has_samplers: bool) -> *mut RelumeGcnTable {
    let inner = if has_samplers { DescriptorTable::of_samplers() } else { DescriptorTable::of_images() };
    into_handle(RelumeGcnTable { inner, words: OnceLock::new() })
}

/// Adds a descriptor unless it is there, and gives its element in the arrays of the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_table_insert(
    table: *mut RelumeGcnTable,
    words: *const u32,
    word_count: usize,
    element: *mut u32,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let insert = || {
        let table = unsafe { borrow_mut(table, "table") }?;
        let words = unsafe { list(words, word_count, "words") }?;
        table.words.take();
        unsafe { store(element, table.inner.insert(words)) };
        Ok(())
    };
    unsafe { guard(error, insert) }
}

/// What to bind as the storage buffer, with exactly this number of words. They last until the next insertion.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_table_words(table: *const RelumeGcnTable, count: *mut usize) -> *const u32 {
    let words = unsafe { table.as_ref() }.map(|table| &table.words.get_or_init(|| table.inner.to_words())[..]);
    unsafe { split(words, count) }
}

/// Given the storage buffer after a shader has run, a descriptor in it that the shader did not find, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_table_missed(
    table: *const RelumeGcnTable,
    buffer: *const u32,
    buffer_count: usize,
    word_count: *mut usize,
) -> *const u32 {
    let buffer = unsafe { list(buffer, buffer_count, "buffer") }.unwrap_or_default();
    unsafe { split(table.as_ref().and_then(|table| table.inner.missed(buffer)), word_count) }
}

/// Frees a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_table_free(table: *mut RelumeGcnTable) {
    unsafe { free(table) }
}
