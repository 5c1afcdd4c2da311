// The sets of z -> z^POWER + c, for triplex numbers or QUATERNIONs, traced by their distance estimate.

#include "scene.cl"

// What `shape` holds. Lengths are the set's own here, and elsewhere in units of RADIUS.
#define RADIUS shape[0]
#define ITERATIONS shape[1]
#define PRECISION shape[2]  // 0 for a part of a pixel
#define IS_JULIA shape[3]
#define CONSTANT vload4(1, shape)

#define ESCAPE 8.0f
#define STEPS 600

// The cosine and sine of POWER times an angle, from those of the angle.
float2 multiplied(float2 angle) {
    float2 result = (float2)(1.0f, 0.0f);
#pragma unroll
    for (int bit = 1; bit <= POWER; bit *= 2) {
        if (POWER & bit) result = result.x * angle + result.y * (float2)(-angle.y, angle.x);
        angle = (float2)(angle.x * angle.x - angle.y * angle.y, 2.0f * angle.x * angle.y);
    }
    return result;
}

// The direction of z^POWER, from the direction of z.
float4 turned(float4 z) {
#if QUATERNION
    float imaginary = sqrt(dot(z.yzw, z.yzw));
    float2 angle = multiplied((float2)(z.x, imaginary));
    return (float4)(angle.x, z.yzw * (angle.y / fmax(imaginary, 1e-18f)));
#else
    float ring = sqrt(dot(z.xy, z.xy));
    float2 polar = multiplied((float2)(z.z, ring)), azimuth = multiplied(z.xy / fmax(ring, 1e-18f));
    return (float4)(polar.y * azimuth, polar.x, 0.0f);
#endif
}

// About how far the set is, and how near to zero the orbit comes. An orbit that ends below `bound` counts as inside.
float2 estimate(float3 point, float bound, __constant float *shape) {
    float4 z = (float4)(point * RADIUS, 0.0f), c = IS_JULIA > 0.0f ? CONSTANT : z;
    float size = sqrt(dot(z, z)), slope = 1.0f, nearest = size;
    for (int i = 0; i < (int)ITERATIONS && size < ESCAPE; i++) {
        float grown = 1.0f;
#pragma unroll
        for (int k = 1; k < POWER; k++) grown *= size;
        slope = clamp(POWER * grown * slope + (1.0f - IS_JULIA), 1e-20f, 1e20f);
        z = grown * size * turned(z / fmax(size, 1e-18f)) + c;
        size = sqrt(dot(z, z));
        nearest = fmin(nearest, size);
    }
    // Near a critical point the estimate is far too large.
    float away = size < bound ? 0.0f : 0.5f * size * log(size) / slope;
    return (float2)(fmin(away / RADIUS, 0.2f), nearest);
}

float distance_to(float3 point, __constant float *shape) { return estimate(point, ESCAPE, shape).x; }

// The lower bound keeps the estimate smooth across the surface.
float3 gradient(float3 point, float h, __constant float *shape) {
    float3 sum = 0.0f;
    for (int face = 0; face < 6; face++) {
        float3 side = (face & 1 ? 1.0f : -1.0f) * (float3)(face / 2 == 0, face / 2 == 1, face / 2 == 2);
        sum += side * estimate(point + h * side, 2.0f, shape).x;
    }
    return sum;
}

// In the open, a point off the surface is as far from the set as it has gone. In a crevice it is nearer.
float openness(float3 point, float3 normal, __constant float *shape) {
    float sum = 0.0f;
    for (int i = 0; i < 4; i++) {
        float gone = 0.012f * (1 << i);
        sum += fmin(distance_to(point + gone * normal, shape) / (0.6f * gone), 1.0f);
    }
    return 0.1f + 0.9f * (sum * sum / 16.0f);
}

bool trace(float3 origin, float3 direction, float start, float end, float spread, __constant float *shape, Hit *hit) {
    // Counting from the sphere keeps small steps from being lost beside a large distance.
    float3 entry = origin + start * direction;
    float t = 0.0f, before = 0.0f, close = 0.0f;
    float2 found;
    for (int i = 0; i < STEPS; i++) {
        close = fmax(PRECISION > 0.0f ? PRECISION / RADIUS : 0.25f * spread * (start + t), 1e-6f);
        found = estimate(entry + t * direction, ESCAPE, shape);
        if (found.x < close) break;
        before = t;
        t += found.x;
        if (t > end - start) return false;
    }
    // With few iterations the estimate drops to zero abruptly, and the last step may have gone well inside.
    if (found.x == 0.0f) {
        for (int i = 0; i < 20 && t - before > 0.25f * close; i++) {
            float middle = 0.5f * (before + t);
            if (distance_to(entry + middle * direction, shape) > 0.0f) before = middle;
            else t = middle;
        }
        t = before;
    }
    float3 point = entry + t * direction;
    // Where the bounding sphere cuts the set, it is the surface.
    float3 normal = t == 0.0f ? point : gradient(point, fmax(close, 1e-5f), shape);
    hit->distance = start + t;
    hit->normal = any(normal != 0.0f) ? normalize(normal) : -direction;
    hit->blend = 1.0f - (QUATERNION ? smoothstep(0.2f, 0.75f, found.y) : smoothstep(0.65f, 1.0f, found.y));
    hit->openness = t == 0.0f ? 1.0f : openness(point, hit->normal, shape);
    hit->margin = fmax(4.0f * close, 2e-3f);
    return true;
}

// A ray that only just misses the set lies in the penumbra.
float sunlight(float3 origin, float3 direction, float start, float end, __constant float *shape) {
    float light = 1.0f, t = start;
    for (int i = 0; i < STEPS && t < end && light > 0.01f; i++) {
        float3 point = origin + t * direction;
        float away = distance_to(point, shape);
        // The penumbra fades out toward the sphere, beyond which rays are not followed.
        float faded = away > 2e-3f ? smoothstep(0.8f, 1.0f, dot(point, point)) : 0.0f;
        light = fmin(light, 24.0f * away / fmax(t, 1e-4f) + faded);
        t += clamp(away, 1e-3f, 0.03f);
    }
    return smoothstep(0.01f, 1.0f, light);
}
