// Three polished spheres on a tiled floor at dusk. Derivatives filter the tiles and smooth the outlines.
#version 460

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 color;

const int COUNT = 3;
// The centre and the radius, from the farthest sphere to the nearest.
const vec4 SPHERES[COUNT] = {vec4(0.0, 1.0, 0.6, 1.0), vec4(-1.75, 0.62, -0.3, 0.62), vec4(1.4, 0.42, -1.0, 0.42)};
const vec3 TINTS[COUNT] = {vec3(0.95, 0.9, 0.85), vec3(0.1, 0.6, 0.75), vec3(1.0, 0.3, 0.1)};
const vec3 SUN = normalize(vec3(0.5, 0.17, 0.85));
const vec3 EYE = vec3(0.0, 1.15, -4.6);

vec3 sky(vec3 ray) {
    float height = sqrt(abs(ray.y));
    float glow = max(dot(ray, SUN), 0.001);
    vec3 air = mix(vec3(1.0, 0.45, 0.22), vec3(0.3, 0.16, 0.42), smoothstep(0.0, 0.45, height));
    air = mix(air, vec3(0.03, 0.07, 0.25), smoothstep(0.3, 0.85, height));
    return air + vec3(1.0, 0.55, 0.2) * (0.7 * pow(glow, 40.0) + 8.0 * pow(glow, 1500.0));
}

// The sky, or the floor with its shadows.
vec3 backdrop(vec3 origin, vec3 ray) {
    float range = origin.y / max(-ray.y, 0.001);
    vec3 point = origin + ray * range;
    vec2 blur = fwidth(point.xz) + 0.001;
    vec2 edge = (abs(fract((point.xz - 0.5 * blur) * 0.5) - 0.5) - abs(fract((point.xz + 0.5 * blur) * 0.5) - 0.5)) / blur;
    if (ray.y >= 0.0) return sky(ray);

    float sunlight = 1.0, skylight = 1.0;
    for (int i = 0; i < COUNT; i++) {
        vec3 toward = SPHERES[i].xyz - point;
        float along = max(dot(toward, SUN), 0.0), radius = SPHERES[i].w;
        sunlight *= smoothstep(-0.06, 0.06, (length(toward - along * SUN) - radius) / (along + 0.1));
        skylight *= 1.0 - toward.y * radius * radius / pow(length(toward), 3.0);
    }
    vec3 tile = mix(vec3(0.05, 0.05, 0.07), vec3(0.6, 0.55, 0.5), 0.5 - 2.0 * edge.x * edge.y);
    vec3 lit = tile * (vec3(0.9, 0.5, 0.25) * sunlight + vec3(0.2, 0.2, 0.38) * skylight);
    return mix(sky(ray), lit, exp(-0.003 * range * range));
}

void main() {
    vec3 ray = normalize(vec3(screen + vec2(0.0, -0.15), 2.3));
    float pixel = length(dFdx(ray));

    // The nearest sphere that the ray touches, and how much of the pixel it covers.
    vec3 origin = EYE, bounce = ray, tint = vec3(1.0);
    float cover = 0.0;
    for (int i = 0; i < COUNT; i++) {
        vec3 toward = SPHERES[i].xyz - EYE;
        float along = dot(toward, ray), miss = length(toward - along * ray), radius = SPHERES[i].w;
        float share = clamp(0.5 + (radius - miss) / (along * pixel), 0.0, 1.0);
        if (share > 0.0) {
            origin = EYE + ray * (along - sqrt(max(radius * radius - miss * miss, 0.0)));
            vec3 normal = normalize(origin - SPHERES[i].xyz);
            bounce = reflect(ray, normal);
            tint = mix(TINTS[i], vec3(1.0), pow(clamp(1.0 + dot(ray, normal), 0.001, 1.0), 4.0));
            cover = share;
        }
    }
    vec3 light = mix(backdrop(EYE, ray), 1.3 * tint * backdrop(origin, bounce), cover);
    color = vec4(pow(1.0 - exp(-1.5 * light), vec3(1.0 / 2.2)), 1.0);
}
