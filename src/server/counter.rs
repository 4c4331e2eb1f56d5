//! The processor's cycle counter, which is read in half the time of the system's clocks.

use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

use crate::engine::Counter;

/// Long enough to find the rate within 0.1%, and too short to delay a start.
const CALIBRATION_NS: u64 = 200_000;

pub static COUNTER: LazyLock<Counter> = LazyLock::new(|| {
    steady_cycles().and_then(calibrate).unwrap_or(Counter::of_nanoseconds(monotonic_ns))
});

fn monotonic_ns() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

fn calibrate(read: fn() -> u64) -> Option<Counter> {
    // The closest of several tries, since the thread can be interrupted between two readings.
    let read_both = || {
        let tries = [(); 8].map(|()| (monotonic_ns(), read(), monotonic_ns()));
        let closest = tries.into_iter().min_by_key(|(before, _, after)| after - before);
        closest.map(|(before, ticks, after)| (before.midpoint(after), ticks))
    };
    let (start_ns, start) = read_both()?;
    while monotonic_ns() < start_ns + CALIBRATION_NS {}
    let (end_ns, end) = read_both()?;
    let scale =
        (u128::from(end_ns - start_ns) << 32).checked_div(end.checked_sub(start)?.into())?;
    Some(Counter { read, scale: scale.try_into().ok()? })
}

/// Only an invariant time-stamp counter keeps its rate when the core changes speed or sleeps.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
fn steady_cycles() -> Option<fn() -> u64> {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    const POWER_LEAF: u32 = 0x8000_0007;
    const INVARIANT_TSC: u32 = 1 << 8;
    let is_invariant =
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT_TSC != 0;
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    is_invariant.then_some(|| unsafe { _rdtsc() })
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
fn steady_cycles() -> Option<fn() -> u64> {
    Some(|| {
        let ticks: u64;
        // SAFETY: Linux and macOS let programs read the virtual counter, which touches no memory.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
        ticks
    })
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn steady_cycles() -> Option<fn() -> u64> {
    None
}
