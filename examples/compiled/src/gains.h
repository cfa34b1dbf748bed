// The wheel's speed loop. These gains suited the robot before it carried a load.
#define SPEED_KP 0.8f
#define SPEED_KI 1.0f
