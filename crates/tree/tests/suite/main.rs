//! Trees as their callers see them. The Python tests compare the engine with BehaviorTree.CPP itself.

mod allocation;
mod blackboards;
mod corpus;
mod damaged;
mod exercise;
mod loading;
mod navigation;
mod nodes;
mod scripts;
mod support;
mod timers;
