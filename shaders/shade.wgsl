// Paints the depth buffer over the backgrounds. A thread does four pixels, which are three words of RGB bytes, and a
// layer is one view. Lines are drawn at silhouettes, steps in depth, creases and the boundaries between pieces.

#include "grid"
#include "pair"
#include "fragment"

@group(0) @binding(0) var<storage> views: array<ViewEntry>;
// Sixteen colours for each view, one for each piece.
@group(0) @binding(1) var<storage> palettes: array<vec4f>;
@group(0) @binding(2) var<storage> samples: array<u32>;
@group(0) @binding(3) var<storage, read_write> pixels: array<u32>;

fn fragment_at(view: ViewEntry, at: vec2i) -> Fragment {
    let inside = clamp(at, vec2i(0), 2 * view.size - 1);
    return unpack_fragment(samples[view.first_sample + inside.y * 2 * view.size.x + inside.x]);
}

// From 0 to 1: how strong a line runs between a fragment and its neighbour one `step` away.
fn line_between(view: ViewEntry, here: Fragment, other: Fragment, step: vec2f) -> f32 {
    // A slanted surface changes its depth smoothly, by about this much.
    let sample_size = 0.5 * view.ahead.w / view.focal.x;
    let slant = abs(dot(here.normal.xy, step)) / max(-here.normal.z, 0.15);
    let gap = smoothstep(1.5, 4.0, abs(other.depth - here.depth) / sample_size - 1.5 * slant);
    let crease = smoothstep(0.05, 0.4, 1.0 - abs(dot(here.normal, other.normal)));
    let boundary = select(0.0, 0.7, here.piece != other.piece);
    return select(f32(here.covered != other.covered), max(gap, max(crease, boundary)), here.covered && other.covered);
}

// The direction, in the camera's frame, as one in the object's.
fn to_object(view: ViewEntry, direction: vec3f) -> vec3f {
    return mat3x3f(view.right.xyz, view.down.xyz, view.ahead.xyz) * direction;
}

fn sample_colour(view: ViewEntry, palette: u32, at: vec2i, background: vec3f) -> vec3f {
    let here = fragment_at(view, at);
    let eye = -to_object(view, vec3f(view.right.w, view.down.w, view.ahead.w));
    let ray = to_object(view, vec3f(((vec2f(at) + 0.5) / 2.0 - view.principal) / view.focal, 1.0));
    let half_extent = view.half_extent.xyz;

    // The ground darkens under the object.
    let reach = (-half_extent.z - eye.z) / min(ray.z, -1e-6);
    let outside = length(max(abs(eye.xy + ray.xy * reach) - 0.9 * half_extent.xy, vec2f(0.0)));
    let shadow = select(0.0, view.shadow * (1.0 - smoothstep(0.0, 0.1, outside)), reach > 0.0);

    let normal = to_object(view, here.normal);
    let height = (eye.z + ray.z * (here.depth + view.ahead.w) + half_extent.z) / max(2.0 * half_extent.z, 1e-6);
    let lit = mix(max(dot(normal, view.light.xyz), 0.0), 0.8 + 0.2 * normal.z, view.light.w);
    let occluded = 1.0 - 0.8 * view.shadow * (1.0 - smoothstep(0.0, 0.45, height));
    let reflected = view.gloss * smoothstep(-0.15, 0.15, reflect(normalize(ray), normal).z);
    let surface = mix((palettes[palette + here.piece].rgb * lit + reflected) * occluded, vec3f(0.55 - here.depth * 0.9), view.depth_map);

    let across = line_between(view, here, fragment_at(view, at + vec2i(1, 0)), vec2f(1.0, 0.0));
    let down = line_between(view, here, fragment_at(view, at + vec2i(0, 1)), vec2f(0.0, 1.0));
    return select(background * (1.0 - shadow), surface, here.covered) * (1.0 - view.lines * max(across, down));
}

// From -1 to 1.
fn noise(seed: u32) -> f32 {
    var bits = seed * 0x9e3779b9u;
    bits = (bits ^ (bits >> 16u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return f32(i32(bits)) / 2147483648.0;
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let view = views[thread.group.z];
    let first = 4 * i32(thread_index(thread));
    if first >= view.size.x * view.size.y {
        return;
    }
    let word = (view.first_pixel + first) / 4 * 3;
    // A queue of twelve bytes: each pixel leaves at the front as background, and joins at the back as painted.
    var bytes = vec3u(pixels[word], pixels[word + 1], pixels[word + 2]);
    for (var pixel = first; pixel < first + 4; pixel++) {
        let background = vec3f(vec3i((vec3u(bytes.x) >> vec3u(0u, 8u, 16u)) & vec3u(255u))) / 255.0;
        let at = vec2i(pixel % view.size.x, pixel / view.size.x);
        var sum = vec3f(0.0);
        for (var i = 0; i < 4; i++) {
            sum += sample_colour(view, 16u * thread.group.z, 2 * at + vec2i(i & 1, i >> 1u), background);
        }
        let colour = saturate(sum / 4.0 + view.noise * noise(u32(pixel) + view.seed)) * 255.0;
        let painted = nearest(colour.r) | (nearest(colour.g) << 8u) | (nearest(colour.b) << 16u);
        bytes = (bytes >> vec3u(24u)) | (vec3u(bytes.yz, painted) << vec3u(8u));
    }
    pixels[word] = bytes.x;
    pixels[word + 1] = bytes.y;
    pixels[word + 2] = bytes.z;
}
