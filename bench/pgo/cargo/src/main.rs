//! Usage: words count|sort ROUNDS. Work on generated words, with a checksum as the output.
use std::collections::BTreeMap;

fn word(state: &mut u64) -> String {
    let mut text = String::new();
    loop {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        text.push((b'a' + (*state >> 60) as u8) as char);
        if text.len() > 2 && (*state >> 40) % 3 == 0 {
            return text;
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut state: u64 = arguments[2].parse().unwrap();
    let words: Vec<String> = (0..state).map(|_| word(&mut state)).collect();
    let mut counts = BTreeMap::new();
    for word in &words {
        *counts.entry(word.as_str()).or_insert(0) += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    if arguments[1] == "sort" {
        ranked.sort_by_key(|&(word, count)| (count, word.len()));
    }
    println!("{} {:?}", ranked.len(), ranked.last());
}
