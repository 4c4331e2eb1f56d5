//! What the code knows about the allocator and the CPU cache.

pub mod short;

const CACHE_LINE: usize = 64;

/// Freeing more bytes than this is left to another thread.
pub const CHEAP_TO_FREE: usize = 1 << 20;

/// The size that the allocator really hands out for a block too large for its slabs.
#[inline]
pub fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of(4096)
}

/// The least of four sizes per doubling that holds `bytes`. Up to 14 KiB they are the allocator's.
#[inline]
pub fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 8).max(16);
    (bytes + step - 1) & !(step - 1)
}

/// Makes room for `extra` bytes by moving to the next size class that fits, not by doubling.
#[inline]
pub fn reserve_snugly(bytes: &mut Vec<u8>, extra: usize) {
    let needed = bytes.len() + extra;
    if needed > bytes.capacity() {
        bytes.reserve_exact(size_class(needed) - bytes.len());
    }
}

/// Gives memory back once a buffer of some size is less than half used.
#[inline]
pub fn release_slack(bytes: &mut Vec<u8>) {
    if bytes.capacity() > 1024 && bytes.len() < bytes.capacity() / 2 {
        bytes.shrink_to(size_class(bytes.len()));
    }
}

/// Makes `range` of `bytes` `len` long by moving what follows, and returns it to be filled.
#[inline]
pub fn resize_range(bytes: &mut Vec<u8>, range: std::ops::Range<usize>, len: usize) -> &mut [u8] {
    let (old_total, end) = (bytes.len(), range.start + len);
    if end != range.end {
        let new_total = old_total - range.len() + len;
        if new_total > old_total {
            reserve_snugly(bytes, new_total - old_total);
            bytes.resize(new_total, 0);
        }
        bytes.copy_within(range.end..old_total, end);
        bytes.truncate(new_total);
    }
    &mut bytes[range.start..end]
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Starts loading every cache line of `items`.
#[inline]
pub fn prefetch_all<T>(items: &[T]) {
    let start = items.as_ptr().cast::<u8>();
    let skew = start.addr() % CACHE_LINE;
    for offset in (0..skew + size_of_val(items)).step_by(CACHE_LINE) {
        prefetch(start.wrapping_add(offset));
    }
}

/// Has the system provide the pages of `room` in one go, which costs a third less than a fault each.
#[allow(unsafe_code)]
pub fn prefault(room: &mut [std::mem::MaybeUninit<u8>]) {
    #[cfg(target_os = "linux")]
    if let Some(pages) = room.get_mut(room.as_ptr().align_offset(rustix::param::page_size())..) {
        // SAFETY: this advice changes no byte. A kernel that lacks it refuses, which costs only time.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_POPULATE_WRITE) };
    }
    let _ = room;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_the_allocators() {
        let classes = [(1, 16), (17, 32), (128, 128), (129, 160), (1025, 1280), (4096, 4096)];
        for (bytes, class) in classes {
            assert_eq!(size_class(bytes), class);
        }
    }

    #[test]
    fn a_range_grows_and_shrinks_in_place() {
        let mut bytes = b"a-z".to_vec();
        resize_range(&mut bytes, 1..2, 3).copy_from_slice(b"bcd");
        assert_eq!(bytes, b"abcdz");
        resize_range(&mut bytes, 0..3, 1).copy_from_slice(b"x");
        assert_eq!(bytes, b"xdz");
    }
}
