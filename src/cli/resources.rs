//! The process's memory and open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A run is mostly small allocations, which this makes far cheaper than the system's allocator does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough for thousands of plugins, and the most that macOS grants. Children inherit the limit, and some
/// programs start slowly under a very high one.
const OPEN_FILES: u64 = 10_240;

/// How many milliseconds freed memory is kept for reuse. What a plan frees must go back before the apply
/// grows, or a large run's peak would hold both; but with no delay at all, each buffer would be fetched anew.
const PURGE_DELAY: std::ffi::c_long = 10;
/// What is as large as this goes back at once.
const LARGE_KIB: std::ffi::c_long = 8 << 10;
/// How much of the heap does without huge pages. Each is cleared whole when it is first touched, which
/// would take a third of a small run; a large run gains a fifth from them.
#[cfg(target_os = "linux")]
const SMALL_HEAP: usize = 128 << 20;

pub fn configure() {
    #[cfg(target_os = "linux")]
    begin_with_small_pages();
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, LARGE_KIB);
    raise_open_files();
}

#[cfg(target_os = "linux")]
fn begin_with_small_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    let mut first = Box::new(0_u8);
    let start = (&raw mut *first).map_addr(|address| address - address % HUGE_PAGE);
    // SAFETY: this advice changes neither what memory holds nor what is mapped. If it is refused, the
    // run is only slower.
    unsafe { libc::madvise(start.cast(), SMALL_HEAP, libc::MADV_NOHUGEPAGE) };
}

/// Each plugin takes five, and the soft limit can be as low as 256.
fn raise_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(OPEN_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        // If that is refused, the run may well fit all the same.
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
