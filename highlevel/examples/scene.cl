// The camera, the light and the floor. The shape lies within the unit sphere, and z is up.
// The file that includes this one defines `trace` and `sunlight`.

typedef struct {
    float distance;  // along the ray
    float3 normal;   // facing the ray
    float blend;     // from 0 for the first color to 1 for the second
    float openness;  // how much of the sky it sees
    float margin;    // how far off the surface another ray must start
} Hit;

// The first hit between `start` and `end`. A pixel is `spread` times its distance wide.
bool trace(float3 origin, float3 direction, float start, float end, float spread, __constant float *shape, Hit *hit);

// How much light gets along a ray, from 0 to 1.
float sunlight(float3 origin, float3 direction, float start, float end, __constant float *shape);

// Where a ray enters and leaves the unit sphere. It misses unless x < y.
float2 chord(float3 origin, float3 direction) {
    float middle = -dot(origin, direction);
    float3 nearest = origin + middle * direction;
    float reach = sqrt(fmax(1.0f - dot(nearest, nearest), 0.0f));
    return (float2)(fmax(middle - reach, 0.0f), middle + reach);
}

float shadow(float3 point, float3 light, __constant float *shape) {
    float2 span = chord(point, light);
    return span.x < span.y ? sunlight(point, light, span.x, span.y, shape) : 1.0f;
}

// Phong's model, with the ambient part brighter toward the sky and toward the eye.
float3 shade(Hit hit, float3 color, float3 direction, float3 light, float sun) {
    float facing = dot(hit.normal, light);
    float ambient = (0.11f + 0.07f * hit.normal.z - 0.14f * dot(hit.normal, direction)) * hit.openness;
    float mirrored = fmax(dot(light - 2.0f * facing * hit.normal, direction), 0.0f);
    float highlight = facing > 0.0f ? 0.45f * pown(mirrored, 32) : 0.0f;
    return color * (ambient + 0.78f * sun * fmax(facing, 0.0f)) + sun * highlight;
}

// Add one sample to each pixel of some tiles. A work-group is a tile, and consecutive ones lie far apart.
// The hint keeps Intel's CPU compiler from vectorizing across work-items, which it does wrongly here.
__attribute__((vec_type_hint(float4)))
__kernel void render(__global float *sums, int width, int height, int first, int stride, float2 within,
                     float3 eye, float3 forward, float3 right, float3 up, float3 light,
                     float3 color, float3 second_color, float3 background, int shadows, int has_floor,
                     __constant float *shape) {
    int side = get_local_size(0), across = (width + side - 1) / side, down = (height + side - 1) / side;
    int tile = (first + (long)get_group_id(0)) * stride % (across * down);
    int column = tile % across * side + get_local_id(0), row = tile / across * side + get_local_id(1);
    if (column >= width || row >= height) return;

    float2 offset = (float2)(column - 0.5f * width, row - 0.5f * height) + within;
    float3 direction = normalize(forward + offset.x * right - offset.y * up);
    float2 span = chord(eye, direction);
    float3 seen = background;
    Hit hit;
    if (span.x < span.y && trace(eye, direction, span.x, span.y, length(up), shape, &hit)) {
        float3 point = eye + hit.distance * direction + hit.margin * hit.normal;
        float sun = shadows && dot(hit.normal, light) > 0.0f ? shadow(point, light, shape) : 1.0f;
        seen = shade(hit, mix(color, second_color, hit.blend), direction, light, sun);
    } else if (has_floor && eye.z > -1.0f && direction.z < -1e-6f) {
        // The floor is a pool of light that fades into the background.
        float3 point = eye - (eye.z + 1.0f) / direction.z * direction;
        float pool = exp(-0.22f * dot(point.xy, point.xy));
        float sun = light.z <= 0.0f ? 0.0f : shadows ? shadow(point, light, shape) : 1.0f;
        seen = mix(background, (background + 0.16f) * (0.25f + 0.75f * sun), pool);
    }
    int pixel = row * width + column;
    vstore3(vload3(pixel, sums) + clamp(seen, 0.0f, 1.0f), pixel, sums);
}

// Average the samples, and apply the display's gamma.
__kernel void develop(__global const float *sums, int samples, __global uchar *picture) {
    size_t i = get_global_id(0);
    picture[i] = convert_uchar_sat(255.0f * pow(sums[i] / samples, 1.0f / 2.2f) + 0.5f);
}
