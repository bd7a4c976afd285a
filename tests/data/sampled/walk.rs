// A trait method, a generic function and a closure, each kept out of line.
use std::hint::black_box;

trait Walk {
    fn walk(&self, steps: u64) -> u64;
}

impl<T: Copy + Into<u64>> Walk for [T; 2] {
    #[inline(never)]
    fn walk(&self, steps: u64) -> u64 {
        (0..steps).fold(self[0].into(), |sum, step| black_box(sum ^ step))
    }
}

#[inline(never)]
fn twice<F: Fn() -> u64>(f: F) -> u64 {
    f() + f()
}

fn main() {
    let steps = std::env::args().nth(1).unwrap().parse().unwrap();
    black_box(twice(|| [1u8, 2].walk(steps)));
}
