// Finds each pixel's strongest colour gradient. A thread does a short column of pixels.
// The result is the magnitude as an f32, with its five lowest bits replaced by the orientation bin.

alias Task = GradientTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> pixels: array<Pair>;
@group(0) @binding(3) var<storage, read_write> gradients: array<u32>;

// The original's four-decimal unit vectors, times 10,000: products with whole gradients are then exact, and so are ties.
#set cosines = [10000, 9397, 7660, 5000, 1736, -1736, -5000, -7660, -9397]
#set sines = [0, 3420, 6428, 8660, 9848, 9848, 8660, 6428, 3420]

fn encode(dx: vec3f, dy: vec3f) -> u32 {
    let energy = dx * dx + dy * dy;
    var best = vec3f(dx.r, dy.r, energy.r);
    best = select(best, vec3f(dx.g, dy.g, energy.g), energy.g > best.z);
    best = select(best, vec3f(dx.b, dy.b, energy.b), energy.b > best.z);

    var along = best.x * {{ cosines[0] }}.0;
    var bin = 0u;
#for o in range(1, 9)
    {
        let product = best.x * {{ cosines[o] }}.0 + best.y * {{ sines[o] }}.0;
        let better = abs(product) > abs(along);
        along = select(along, product, better);
        bin = select(bin, {{ o }}u, better);
    }
#endfor
    return (bitcast<u32>(sqrt(best.z)) & ~31u) | (bin + select(0u, 9u, along < 0.0));
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let corner = block_corner(job.thread, task.size.x, vec2i(1, {{ pixel_rows }}));
    if corner.y >= task.size.y {
        return;
    }
    var pixel = task.first_pixel + corner.y * task.pixel_stride + corner.x;
    var above = unpack_colour(pixels[pixel - task.pixel_stride]);
    var here = unpack_colour(pixels[pixel]);
    let end = min(corner.y + {{ pixel_rows }}, task.size.y);
    for (var y = corner.y; y < end; y++) {
        let below = unpack_colour(pixels[pixel + task.pixel_stride]);
        let dx = unpack_colour(pixels[pixel + 1]) - unpack_colour(pixels[pixel - 1]);
        gradients[task.first_gradient + y * task.size.x + corner.x] = encode(dx, below - above);
        above = here;
        here = below;
        pixel += task.pixel_stride;
    }
}
