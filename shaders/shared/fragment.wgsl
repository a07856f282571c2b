// A sample of the depth buffer is one word, so that one atomic maximum keeps the nearest surface with all its data.
// From the top: 14 bits of nearness, 7 + 7 bits of the normal's x and y in the camera's frame, and 4 bits of the
// mesh's piece. An empty sample is 0. Nearness runs from 1 to 0 over the unit sphere's depth, and a little more.

const NEARNESS_STEPS = 16383.0;
const DEPTH_RANGE = 1.02;

struct Fragment {
    covered: bool,
    // Along the camera's axis, from the object's centre.
    depth: f32,
    // Facing the camera.
    normal: vec3f,
    piece: u32,
}

fn surface_bits(normal: vec3f, piece: u32) -> u32 {
    let facing = select(normal.xy, -normal.xy, normal.z > 0.0);
    return (nearest(facing.x * 63.0 + 63.0) << 11u) | (nearest(facing.y * 63.0 + 63.0) << 4u) | (piece & 15u);
}

fn depth_bits(depth: f32) -> u32 {
    return nearest(clamp((0.5 - depth / DEPTH_RANGE) * NEARNESS_STEPS, 1.0, NEARNESS_STEPS)) << 18u;
}

fn unpack_fragment(word: u32) -> Fragment {
    let across = vec2f(vec2i(vec2u(word >> 11u, word >> 4u) & vec2u(127u))) / 63.0 - 1.0;
    let normal = vec3f(across, -sqrt(max(1.0 - dot(across, across), 0.0)));
    return Fragment(word != 0u, (0.5 - f32(i32(word >> 18u)) / NEARNESS_STEPS) * DEPTH_RANGE, normal, word & 15u);
}
