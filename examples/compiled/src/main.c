// Stands in for firmware: a wheel must settle within 5% of its commanded speed in a second and a half.
#include <stdio.h>

#include "gains.h"

int main(void) {
    const float dt = 0.01f, lag = 0.9f, commanded = 1.0f;
    float speed = 0.0f, integral = 0.0f, worst = 0.0f;
    for (int step = 0; step < 400; step++) {
        float error = commanded - speed;
        integral += error * dt;
        speed += (SPEED_KP * error + SPEED_KI * integral - speed) * dt / lag;
        float miss = error < 0.0f ? -error : error;
        if (step >= 150 && miss > worst) {
            worst = miss;
        }
    }
    printf("RETRIM {\"outcome\": \"%s\", \"miss\": %f}\n", worst < 0.05f ? "success" : "failure", worst);
    return 0;
}
