// Two 32-bit words that are loaded and stored together.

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

// Rounds a value in 0..2^23 by adding 2^23 and reading the mantissa. Lavapipe's own conversion goes lane by lane.
fn nearest(value: f32) -> u32 {
    return bitcast<u32>(value + 8388608.0) & 0x7fffffu;
}

// A resized pixel has 21 bits for each of red, green and blue, of which 13 are the fraction.
const COLOUR_STEPS = 8192.0;

fn pack_colour(colour: vec3f) -> Pair {
    let scaled = colour * COLOUR_STEPS;
    let steps = vec3u(nearest(scaled.r), nearest(scaled.g), nearest(scaled.b));
    return to_pair(vec2u(steps.r | (steps.b << 21u), steps.g | ((steps.b >> 11u) << 21u)));
}

fn unpack_colour(pair: Pair) -> vec3f {
    let words = pair_words(pair);
    let steps = vec3u(words & vec2u(0x1fffffu), (words.x >> 21u) | ((words.y >> 21u) << 11u));
    return vec3f(vec3i(steps)) * (1.0 / COLOUR_STEPS);
}
