// A pixel of a rigid model's image pyramid, in a pair of words. The importer includes "pair".

struct Pixel {
    tone: vec3f,
    // How likely its colour is the object's, from 0 to 1.
    own: f32,
    // The cosine and sine of twice the gradient's angle, so that an edge's polarity does not count.
    turn: vec2f,
    // The gradient's length, in grey levels a pixel.
    contrast: f32,
}

const TONE_STEPS = vec3f(127.0, 127.0, 85.0);
const CONTRAST_STEPS = 128.0;

fn bytes(word: u32) -> vec4f {
    return vec4f(vec4i((vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u)));
}

fn signed_bytes(word: u32) -> vec4f {
    return vec4f(bitcast<vec4i>(vec4u(word) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u));
}

// Four numbers that each fit a byte, signed or not.
fn pack_bytes(values: vec4f) -> u32 {
    let low = (bitcast<vec4u>(round(values) + ROUNDER) & vec4u(255u)) << vec4u(0u, 8u, 16u, 24u);
    return (low.x | low.y) | (low.z | low.w);
}

// Two opponent chromaticities and the logarithm of the brightness. Light shifts them, and does not scale them.
fn tone(rgb: vec3f) -> vec3f {
    let sum = rgb.r + rgb.g + rgb.b + 48.0;
    return vec3f(vec2f(rgb.r - rgb.g, 0.577 * (rgb.r + rgb.g - 2.0 * rgb.b)) / sum, log(sum / 200.0));
}

fn pack_pixel(pixel: Pixel) -> Pair {
    let colour = pack_bytes(vec4f(pixel.tone * TONE_STEPS, pixel.own * 127.0));
    return to_pair(vec2u(colour, pack_bytes(vec4f(pixel.turn * 127.0, 0.0, 0.0)) | (nearest(pixel.contrast * CONTRAST_STEPS) << 16u)));
}

fn unpack_pixel(pair: Pair) -> Pixel {
    let words = pair_words(pair);
    let colour = signed_bytes(words.x) * vec4f(1.0 / TONE_STEPS, 1.0 / 127.0);
    return Pixel(colour.xyz, colour.w, signed_bytes(words.y).xy * (1.0 / 127.0), f32(i32(words.y >> 16u)) * (1.0 / CONTRAST_STEPS));
}

// Of the pixel that holds a place. The level's edge repeats past it.
fn pixel_index(level: PixelLevel, place: vec2f) -> i32 {
    let at = clamp(floor(place), vec2f(0.0), vec2f(level.size - 1));
    return level.first + i32(nearest(at.y)) * level.size.x + i32(nearest(at.x));
}
