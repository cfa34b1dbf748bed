// One simulated trial of tree.xml in BehaviorTree.CPP 4. Since the tree was written, the door has become narrower
// and the cup smaller. Usage: robot TREE SEED [LOG.btlog]
#include <behaviortree_cpp/bt_factory.h>
#include <behaviortree_cpp/loggers/bt_cout_logger.h>
#include <behaviortree_cpp/loggers/bt_file_logger_v2.h>

#include <iostream>
#include <random>

int main(int argument_count, char** arguments) {
  std::mt19937 generator(std::stoul(arguments[2]));
  bool has_crashed = false;
  double door_range = 0;
  BT::BehaviorTreeFactory factory;
  // Each read of a port is off by about 3%, which stands for the noise of the robot.
  using ReadPort = std::function<double(const char*)>;
  auto register_action = [&](const char* id, std::vector<std::string> names, std::function<bool(ReadPort)> run) {
    BT::PortsList ports;
    for (auto& name : names) ports.insert(BT::InputPort<double>(name));
    factory.registerSimpleAction(id, [&, run](BT::TreeNode& node) {
      std::normal_distribution<double> noise(1.0, 0.03);
      auto read = [&](const char* port) { return node.getInput<double>(port).value() * noise(generator); };
      return run(read) ? BT::NodeStatus::SUCCESS : BT::NodeStatus::FAILURE;
    }, ports);
  };
  auto check_safe = [&](bool is_safe) { return !(has_crashed = !is_safe); };

  register_action("Undock", {"speed", "distance"}, [&](ReadPort read) { return read("distance") > 0.4; });
  register_action("Drive", {"speed", "turn_rate", "tolerance"}, [&](ReadPort read) {
    return check_safe(read("speed") < 1.1 * read("turn_rate")) && read("tolerance") > 0.05;
  });
  register_action("Approach", {"speed", "stop_range"}, [&](ReadPort read) {
    door_range = read("stop_range") - read("speed");
    return check_safe(door_range > 0.1);
  });
  register_action("DoorClear", {"min_width", "scan_time"}, [&](ReadPort read) {
    return read("min_width") < 0.76 && read("scan_time") > 0.25 && door_range < 1.2;
  });
  register_action("RequestDoor", {"wait_time"}, [&](ReadPort) { return false; });
  register_action("PassDoor", {"speed", "clearance", "gain"}, [&](ReadPort read) {
    return check_safe(read("gain") > 2.0 * read("speed")) && read("clearance") < 0.13;
  });
  register_action("Detect", {"min_score", "exposure_time", "max_range"}, [&](ReadPort read) {
    return read("min_score") < 0.8 && read("exposure_time") < 0.04 && read("max_range") > 0.9;
  });
  register_action("Reach", {"speed", "standoff_distance"}, [&](ReadPort read) {
    return check_safe(read("standoff_distance") > 0.06);
  });
  register_action("Grasp", {"width", "squeeze_distance", "speed", "hold_time"}, [&](ReadPort read) {
    double squeeze = read("squeeze_distance");
    return read("width") > 0.065 && squeeze > 0.0052 && squeeze < 0.009 && read("hold_time") > 0.2;
  });
  register_action("Lift", {"speed", "distance"}, [&](ReadPort read) { return read("distance") > 0.08; });
  register_action("Dock", {"speed", "gain", "tolerance"}, [&](ReadPort read) {
    return read("gain") < 4.0 && read("tolerance") > 0.015;
  });

  auto tree = factory.createTreeFromFile(arguments[1]);
  BT::StdCoutLogger console_logger(tree);
  std::optional<BT::FileLogger2> file_logger;
  if (argument_count > 3) file_logger.emplace(tree, arguments[3]);
  bool has_succeeded = tree.tickWhileRunning() == BT::NodeStatus::SUCCESS;
  std::cout << "RETRIM " << (has_crashed ? "crash" : has_succeeded ? "success" : "failure") << std::endl;
}
