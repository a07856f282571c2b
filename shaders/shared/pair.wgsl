// Two 32-bit words that are loaded and stored together, and the fixed-point numbers that words hold.

#if wide_words
alias Pair = u64;

fn to_pair(words: vec2u) -> Pair {
    return u64(words.x) | (u64(words.y) << 32u);
}

fn pair_words(pair: Pair) -> vec2u {
    return vec2u(u32(pair), u32(pair >> 32u));
}
#else
alias Pair = vec2u;

fn to_pair(words: vec2u) -> Pair {
    return words;
}

fn pair_words(pair: Pair) -> vec2u {
    return pair;
}
#endif

fn pack_floats(floats: vec2f) -> Pair {
    return to_pair(bitcast<vec2u>(floats));
}

fn unpack_floats(pair: Pair) -> vec2f {
    return bitcast<vec2f>(pair_words(pair));
}

// Converts a value in 0..2^23 by adding 2^23 and reading the mantissa. Lavapipe's own conversion goes lane by lane.
// It is rounded first, since a compiler may move the addition into a sum before it, whose terms would each be rounded.
fn nearest(value: f32) -> u32 {
    return bitcast<u32>(round(value) + 8388608.0) & 0x7fffffu;
}

// Three numbers from 0 up to 2^21, rounded.
fn pack_triple(values: vec3f) -> Pair {
    let steps = vec3u(nearest(values.x), nearest(values.y), nearest(values.z));
    return to_pair(vec2u(steps.x | (steps.z << 21u), steps.y | ((steps.z >> 11u) << 21u)));
}

fn unpack_triple(pair: Pair) -> vec3f {
    let words = pair_words(pair);
    return vec3f(vec3i(vec3u(words & vec2u(0x1fffffu), (words.x >> 21u) | ((words.y >> 21u) << 11u))));
}

// Adding this to a value within 2^22 of zero leaves 2^22 plus the rounded value in the mantissa.
const ROUNDER = 12582912.0;

// Two numbers within 2^15 of zero, rounded. Fixed point rounds alike on all adapters, which f16 does not.
fn pack_signed(values: vec2f) -> u32 {
    let bits = bitcast<vec2u>(round(values) + ROUNDER);
    return (bits.x & 0xffffu) | (bits.y << 16u);
}

fn pack_four_signed(values: vec4f) -> Pair {
    return to_pair(vec2u(pack_signed(values.xy), pack_signed(values.zw)));
}

fn unpack_signed(word: u32) -> vec2i {
    return bitcast<vec2i>(vec2u(word << 16u, word)) >> vec2u(16u);
}
