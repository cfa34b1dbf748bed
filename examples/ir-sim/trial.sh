#!/bin/sh
exec python3 trial.py
