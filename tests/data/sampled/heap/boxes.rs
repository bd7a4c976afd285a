use std::hint::black_box;

#[inline(never)]
fn filled() -> Vec<u8> {
    black_box(vec![1; 100_001])
}

#[inline(never)]
fn zeroed() -> Vec<u8> {
    black_box(vec![0; 100_002])
}

fn main() {
    drop(filled());
    std::mem::forget(zeroed());
}
