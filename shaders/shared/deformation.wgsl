// Where filters may lie, and what moving a part costs. The importer binds `chunk`.
// Positions are in cells of a level's grid, whose cell (0, 0) starts at the image's corner.

// Stands in for minus infinity, which WGSL may not compute with.
const IMPOSSIBLE = -1e30;
const PATCH = {{ PATCH }};
// A part moves at most this many cells from its anchor, on each axis.
const REACH = {{ REACH }};

fn within(at: vec2i, low: vec2i, high: vec2i) -> bool {
    return all((at >= low) & (at <= high));
}

// The last position at which a filter lies within the padded level. The first is `-chunk.padding`.
fn last_position(plane: Plane, size: vec2i) -> vec2i {
    return plane.grid + chunk.padding - size;
}

// `offset` is the anchor minus the placement.
fn deformation_cost(weights: vec2f, offset: f32) -> f32 {
    return (weights.x * offset + weights.y) * offset;
}
