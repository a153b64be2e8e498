//! How the process gets its memory.

/// A run is mostly small allocations, which this makes far cheaper than the system's allocator does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn tune() {
    // What a plan frees must go back before the apply grows, or a large run's peak would hold both.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    #[cfg(target_os = "linux")]
    defer_huge_pages();
}

/// Huge pages save a long run a tenth of its time, but clearing the first few can cost a short one half as
/// much again.
#[cfg(target_os = "linux")]
fn defer_huge_pages() {
    const SHORT_RUN: std::time::Duration = std::time::Duration::from_millis(100);
    const UNUSED: libc::c_ulong = 0;
    // SAFETY: both requests take only integers, and concern only this process and its children.
    let control = |request, value: libc::c_ulong| unsafe {
        libc::prctl(request, value, UNUSED, UNUSED, UNUSED)
    };
    if control(libc::PR_GET_THP_DISABLE, UNUSED) == 0 {
        control(libc::PR_SET_THP_DISABLE, 1);
        // If there is no thread to be had, the run is only a little slower.
        _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(SHORT_RUN);
            control(libc::PR_SET_THP_DISABLE, 0);
        });
    }
}
