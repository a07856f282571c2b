// The list of hits. It counts all of them, also those that it has no room for, so that the host can try again.

struct HitList {
    count: atomic<u32>,
    capacity: u32,
    // Words in one hit.
    stride: u32,
    words: array<u32>,
}

// A hit starts with a `HitHeader`, and then has its parts (see `place.wgsl`).
#for field in ["run", "task", "query", "component", "x", "y", "score", "value", "parts"]
const HIT_{{ field | upper }} = {{ loop.index0 }}u;
#endfor
