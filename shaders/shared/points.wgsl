// A body's view points as a pose shows them, and what the photo has there. Lengths are in object diagonals.

#include "team"
#include "pair"
#include "pixels"
#include "lens"

@group(0) @binding(0) var<uniform> stage: Stage;
@group(0) @binding(1) var<uniform> levels: array<PixelLevel, {{ MAX_LEVELS }}>;
@group(0) @binding(2) var<storage> pixels: array<Pair>;
// Two for each `ViewPoint`.
@group(0) @binding(3) var<storage> points: array<Pair>;
@group(0) @binding(4) var<storage, read_write> hypotheses: array<Hypothesis>;

// The differences of chromaticity and of brightness at which two tones are a quarter alike.
const TONE_SPREAD = vec3f(0.09, 0.09, 0.7);
// In grey levels a pixel: an edge of this contrast counts half.
const HALF_CONTRAST = 4.0;
// An edge is looked for so many steps to each side. Colours are read this far from it.
#set REACH = 4
#set SIDE = 2

// A pose, with the view and the pyramid level that suit it.
struct Sight {
    rotation: mat3x3f,
    translation: vec3f,
    // Of the view.
    first_point: u32,
    level: PixelLevel,
}

// In the camera's frame.
struct Point {
    position: vec3f,
    weight: f32,
    normal: vec3f,
    tone: vec3f,
}

// What lies on a line across an edge point.
struct Line {
    // The direction in space that moves the edge along the line, and the steps that a unit of length moves it.
    normal: vec3f,
    steps: f32,
    // Whether it is in the image: 0 or 1.
    inside: f32,
    // Over the edges that it meets: their weight, and their offset's first and second moments, in steps.
    moments: vec3f,
    // The best edge near the point, and the sum of all on the line.
    edge: f32,
    clutter: f32,
    // The cosine and sine of twice the line's angle.
    turn: vec2f,
    // Inside and outside the silhouette.
    before: Pixel,
    behind: Pixel,
}

fn rotation_matrix(q: vec4f) -> mat3x3f {
#for name, axis in [("x", "1.0, 0.0, 0.0"), ("y", "0.0, 1.0, 0.0"), ("z", "0.0, 0.0, 1.0")]
    let {{ name }} = vec3f({{ axis }}) + 2.0 * cross(q.xyz, cross(q.xyz, vec3f({{ axis }})) + q.w * vec3f({{ axis }}));
#endfor
    return mat3x3f(x, y, z);
}

// `cell_steps` is the wanted number of the level's pixels in a template's cell.
fn sight_of(hypothesis: Hypothesis, cell_steps: f32) -> Sight {
    let rotation = rotation_matrix(hypothesis.rotation);
    let translation = hypothesis.translation.xyz;
    let eye = -translation * rotation;
    var flat = eye.xy / (abs(eye.x) + abs(eye.y) + abs(eye.z));
    flat = select(flat, (1.0 - abs(flat.yx)) * select(vec2f(1.0), vec2f(-1.0), flat < vec2f(0.0)), eye.z < 0.0);
    let place = clamp(floor((flat + 1.0) * {{ VIEW_GRID }}.0 / 2.0), vec2f(0.0), vec2f({{ VIEW_GRID }}.0 - 1.0));
    let level = clamp(2.0 * log2(hypothesis.cell_pixels / cell_steps), 0.0, stage.last_level);
    return Sight(rotation, translation, {{ VIEW_POINTS }}u * nearest(place.y * {{ VIEW_GRID }}.0 + place.x), levels[nearest(level)]);
}

fn read_point(sight: Sight, index: u32) -> Point {
    let place = pair_words(points[2u * (sight.first_point + index)]);
    let looks = pair_words(points[2u * (sight.first_point + index) + 1u]);
    let numbers = vec4f(vec4i(unpack_signed(place.x), unpack_signed(place.y))) / 32768.0;
    let normal = sight.rotation * (signed_bytes(looks.x).xyz / 127.0);
    return Point(sight.rotation * numbers.xyz + sight.translation, numbers.w, normal, tone(bytes(looks.y).rgb));
}

fn place_of(sight: Sight, position: vec3f) -> vec2f {
    return project(stage.lens, position) * sight.level.scale;
}

fn is_inside(level: PixelLevel, place: vec2f) -> f32 {
    return f32(all(place > vec2f(1.0)) && all(place < vec2f(level.size - 1)));
}

fn read_pixel(level: PixelLevel, place: vec2f) -> Pixel {
    return unpack_pixel(pixels[pixel_index(level, place)]);
}

fn likeness(a: vec3f, b: vec3f) -> f32 {
    let apart = (a - b) * (1.0 / TONE_SPREAD);
    let root = 1.0 / (1.0 + dot(apart, apart));
    return root * root;
}

// `light` is the tone that the photo adds to the body's. Edges count less with their distance in `spread` steps.
fn read_line(sight: Sight, point: Point, is_silhouette: bool, light: vec3f, spread: f32) -> Line {
    const NUDGE = 0.01;
    let ray = normalize(point.position);
    let tangent = normalize(cross(ray, point.normal + 1e-6));
    let normal = cross(tangent, ray);
    let place = place_of(sight, point.position);
    let along = place_of(sight, point.position + NUDGE * tangent) - place;
    let across = vec2f(along.y, -along.x) * inverseSqrt(dot(along, along) + 1e-12);
    let pixels_a_unit = dot(place_of(sight, point.position + NUDGE * normal) - place, across) / NUDGE;
    // A step is one pixel along the nearer axis, so that no pixel is read twice.
    let per_pixel = max(max(abs(across.x), abs(across.y)), 0.5);
    let stride = across / per_pixel;
    let turn = vec2f(across.x * across.x - across.y * across.y, 2.0 * across.x * across.y);
    let expected = point.tone + light;

#for k in range(2 * (REACH + SIDE) + 1)
    let at{{ k }} = floor(place + {{ k - REACH - SIDE }}.0 * stride) + 0.5;
    let pixel{{ k }} = read_pixel(sight.level, at{{ k }});
    let alike{{ k }} = likeness(pixel{{ k }}.tone, expected);
#endfor
    var line = Line(normal, pixels_a_unit * per_pixel, is_inside(sight.level, place), vec3f(0.0), 0.0, 0.0, turn, pixel{{ REACH }}, pixel{{ REACH + 2 * SIDE }});
#for k in range(SIDE, 2 * REACH + SIDE + 1)
    {
        // An edge is a peak of the contrast. A parabola places it between the pixels.
        let rise = pixel{{ k }}.contrast - pixel{{ k - 1 }}.contrast;
        let fall = pixel{{ k }}.contrast - pixel{{ k + 1 }}.contrast;
        let is_peak = rise >= 0.0 && fall > 0.0;
        let offset = dot(at{{ k }} - place, across) * per_pixel + select(0.0, 0.5 * (rise - fall) / (rise + fall), is_peak);
        let aligned = max(dot(pixel{{ k }}.turn, turn), 0.0);
        let edge = select(0.0, aligned * aligned * aligned * pixel{{ k }}.contrast / (pixel{{ k }}.contrast + HALF_CONTRAST), is_peak);
        let near = 1.0 / (1.0 + offset * offset / (spread * spread));
        let before = 0.15 + alike{{ k - SIDE }} + pixel{{ k - SIDE }}.own;
        let behind = 1.2 - max(alike{{ k + SIDE }}, 0.7 * pixel{{ k + SIDE }}.own);
        let weight = edge * select(0.5, mix(before, 1.5 * behind, stage.outward) * behind, is_silhouette) * near;
        line.moments += weight * weight * vec3f(1.0, offset, offset * offset);
        line.edge = max(line.edge, edge * near * near);
        line.clutter += edge;
    }
#endfor
    return line;
}

// The stage's edge points are the first ones of the silhouette, and then the first inner ones.
fn edge_point(sight: Sight, index: u32) -> Point {
    return read_point(sight, select(index - stage.silhouette_points + {{ SILHOUETTE_POINTS }}u, index, index < stage.silhouette_points));
}

fn surface_point(sight: Sight, index: u32) -> Point {
    return read_point(sight, {{ SILHOUETTE_POINTS + INNER_POINTS }}u + index);
}
