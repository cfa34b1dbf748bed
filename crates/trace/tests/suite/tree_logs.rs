//! Nav2's `behavior_tree_log` in bags. The command's tests read the files of BehaviorTree.CPP itself.

use retrim_trace::{NodeStatus, read_tree_log};

/// A `nav2_msgs/BehaviorTreeLog` with these labels and new statuses. With `has_uid`, a node's UID is its label's length.
fn serialize_log(events: &[(&str, &str)], has_uid: bool) -> Vec<u8> {
    let mut body = Vec::new();
    let mut push_aligned = |bytes: &[u8], alignment: usize| {
        body.resize(body.len().next_multiple_of(alignment), 0);
        body.extend(bytes);
    };
    let encode_string = |text: &str| [&(text.len() as u32 + 1).to_le_bytes(), text.as_bytes(), &[0]].concat();
    push_aligned(&[[7; 4], [7; 4], (events.len() as u32).to_le_bytes()].concat(), 4);
    for (label, status) in events {
        push_aligned(&[7; 8], 4);
        push_aligned(&encode_string(label), 4);
        if has_uid {
            push_aligned(&(label.len() as u16).to_le_bytes(), 2);
        }
        push_aligned(&encode_string("IDLE"), 4);
        push_aligned(&encode_string(status), 4);
    }
    [vec![0, 1, 0, 0], body].concat()
}

#[test]
fn bag_gives_last_statuses_in_humble_and_jazzy_layouts() {
    let messages: [&[_]; 3] = [
        // The halt of an earlier goal is published with the next one.
        &[("Spin", "IDLE"), ("Navigate", "RUNNING"), ("ComputePath", "SUCCESS"), ("FollowPath", "RUNNING")],
        &[("FollowPath", "FAILURE"), ("FollowPath", "IDLE"), ("BackUp", "RUNNING")],
        &[("BackUp", "SUCCESS"), ("FollowPath", "RUNNING"), ("FollowPath", "FAILURE")],
    ];
    for has_uid in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        let database = rusqlite::Connection::open(directory.path().join("run_0.db3")).unwrap();
        let schema = "CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
            INSERT INTO topics VALUES(1, '/robot1/behavior_tree_log', 'nav2_msgs/msg/BehaviorTreeLog', 'cdr');";
        database.execute_batch(schema).unwrap();
        for events in messages {
            database
                .execute("INSERT INTO messages VALUES(NULL, 1, 5, ?)", [serialize_log(events, has_uid)])
                .unwrap();
        }
        let log = read_tree_log(directory.path()).unwrap();
        let statuses: Vec<_> = log
            .list_statuses()
            .into_iter()
            .map(|(node, status)| (node.label.as_str(), node.uid, status))
            .collect();
        let expected = [
            ("ComputePath", NodeStatus::Success),
            ("BackUp", NodeStatus::Success),
            ("FollowPath", NodeStatus::Failure),
            ("Navigate", NodeStatus::Running),
        ];
        assert_eq!(
            statuses,
            expected.map(|(label, status)| (label, has_uid.then_some(label.len() as u16), status))
        );
    }
}

#[test]
fn console_log_of_a_control_loop_has_only_running_nodes() {
    let tick = "[node-1] [12.500]: is far     IDLE -> FAILURE\r\nspeed -> 3\r\n[12.500]: root  RUNNING -> FAILURE\r\n";
    for (tick_count, expected) in [(2, NodeStatus::Failure), (50, NodeStatus::Running)] {
        let log = read_tree_log(crate::write_file(tick.repeat(tick_count)).path()).unwrap();
        let statuses: Vec<_> =
            log.list_statuses().into_iter().map(|(node, status)| (node.label.as_str(), status)).collect();
        assert_eq!(statuses, [("is far", expected), ("root", expected)]);
    }
}
