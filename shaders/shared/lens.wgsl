// From the camera's frame to pixels, as `Calibration::project`.

fn series(k: vec4f, x: f32) -> f32 {
    return 1.0 + x * (k.x + x * (k.y + x * (k.z + x * k.w)));
}

fn project(lens: Lens, seen: vec3f) -> vec2f {
    let point = seen.xy / max(seen.z, 1e-3);
    let square = dot(point, point);
    var bent = point;
    if lens.is_fisheye != 0u {
        let radius = max(sqrt(square), 1e-6);
        let angle = atan(radius);
        bent = point * (angle / radius * series(lens.radial, angle * angle));
    } else {
        let skew = lens.tangential.yx;
        bent = point * (series(lens.radial, square) / series(lens.divisor, square) + 2.0 * dot(skew, point)) + skew * square;
    }
    return lens.principal + lens.focal * bent;
}
