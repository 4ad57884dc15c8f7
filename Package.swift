// swift-tools-version: 6.2
import PackageDescription

// Each target names just what it imports, and imports only from the targets before it. `make lint` checks both.
let package = Package(
    name: "gangway",
    products: [.executable(name: "gangway", targets: ["gangway"])],
    targets: [
        .target(name: "Text", path: "Sources/Base/Text", linkerSettings: [.linkedLibrary("m")]),
        .target(name: "Containers", path: "Sources/Base/Containers"),
        .target(name: "Time", dependencies: ["Containers", "Text"], path: "Sources/Base/Time"),
        .target(name: "JSON", dependencies: ["Text", "Time"], path: "Sources/Base/JSON"),
        .target(
            name: "Crypto", dependencies: ["CCjose", "COpenSSL", "JSON", "Text", "Time"], path: "Sources/Base/Crypto"),
        .target(name: "Telemetry", dependencies: ["JSON", "Text", "Time"], path: "Sources/Base/Telemetry"),
        .target(name: "Protobuf", dependencies: ["CNanopb", "Text"], path: "Sources/Base/Protobuf"),

        .target(
            name: "Net",
            dependencies: [
                "CCurl", "CEvent", "CHTTPParser", "COpenSSL", "CWslay", "Containers", "Crypto", "JSON", "Telemetry",
                "Text", "Time",
            ], path: "Sources/IO/Net"),
        .target(name: "SQLite", dependencies: ["CSQLite"], path: "Sources/IO/SQLite"),
        .target(name: "MQTT", dependencies: ["Text", "Time"], path: "Sources/IO/MQTT"),
        .target(
            name: "Mosquitto", dependencies: ["CMosquitto", "COpenSSL", "Crypto", "MQTT", "Net", "Text", "Time"],
            path: "Sources/IO/Mosquitto"),
        .target(
            name: "EngineIO", dependencies: ["Containers", "Crypto", "JSON", "Net", "Telemetry", "Text", "Time"],
            path: "Sources/IO/EngineIO"),
        .target(
            name: "Webhooks", dependencies: ["Crypto", "Net", "Time"], path: "Sources/IO/Webhooks"),

        .target(name: "Signals", dependencies: ["Containers", "JSON", "Text", "Time"], path: "Sources/Model/Signals"),
        .target(
            name: "Formats", dependencies: ["JSON", "Protobuf", "Signals", "Text", "Time"],
            path: "Sources/Model/Formats"),
        .target(
            name: "Config",
            dependencies: ["CCSV", "CYAML", "Crypto", "JSON", "Net", "Signals", "Text", "Time", "Webhooks"],
            path: "Sources/Model/Config"),
        .target(
            name: "Zones",
            dependencies: ["CGEOS", "Config", "Crypto", "Formats", "JSON", "Signals", "Text", "Time"],
            path: "Sources/Model/Zones"),
        .target(
            name: "Tracks", dependencies: ["Formats", "JSON", "Signals", "Text", "Time"], path: "Sources/Model/Tracks"),

        .target(
            name: "Rooms",
            dependencies: [
                "Config", "Containers", "Crypto", "Formats", "JSON", "MQTT", "Signals", "Text", "Time", "Zones",
            ], path: "Sources/Rooms"),
        .target(
            name: "Posts",
            dependencies: [
                "Containers", "Crypto", "JSON", "MQTT", "Net", "Rooms", "Signals", "Telemetry", "Text", "Time",
                "Webhooks",
            ], path: "Sources/Posts"),

        .target(
            name: "BrokerProtocol",
            dependencies: ["Containers", "Crypto", "Formats", "JSON", "MQTT", "Rooms", "Signals", "Text", "Time"],
            path: "Sources/Broker/Protocol"),
        .target(
            name: "BrokerConnections",
            dependencies: [
                "BrokerProtocol", "Config", "Containers", "Crypto", "JSON", "MQTT", "Mosquitto", "Net", "Rooms",
                "Signals", "Telemetry", "Text", "Time",
            ], path: "Sources/Broker/Connections"),

        .target(
            name: "Doors",
            dependencies: [
                "Config", "Containers", "Crypto", "Formats", "JSON", "Net", "Posts", "Rooms", "Signals", "Telemetry",
                "Text",
                "Time",
            ], path: "Sources/Doors/Common"),
        .target(
            name: "Pusher",
            dependencies: [
                "Config", "Containers", "Crypto", "Doors", "Formats", "JSON", "Net", "Posts", "Rooms", "Signals",
                "Telemetry",
                "Text", "Time", "Webhooks",
            ], path: "Sources/Doors/Pusher"),
        .target(
            name: "SocketIO",
            dependencies: [
                "Config", "Containers", "Crypto", "Doors", "EngineIO", "Formats", "JSON", "Net", "Rooms", "Signals",
                "Telemetry", "Text", "Time",
            ], path: "Sources/Doors/SocketIO"),
        .target(
            name: "VideoSDK",
            dependencies: [
                "Config", "Containers", "Crypto", "Doors", "Formats", "JSON", "Net", "Rooms", "Signals", "Telemetry",
                "Text", "Time",
            ], path: "Sources/Doors/VideoSDK"),
        .target(
            name: "HTTPDoor",
            dependencies: [
                "Config", "Containers", "Crypto", "Doors", "Formats", "JSON", "Net", "Rooms", "Signals", "Telemetry",
                "Text", "Time", "Tracks", "Zones",
            ], path: "Sources/Doors/HTTP"),

        .target(
            name: "Tasks",
            dependencies: [
                "BrokerProtocol", "Config", "Containers", "Crypto", "Formats", "JSON", "MQTT", "Net", "Posts", "Rooms",
                "Signals", "Telemetry", "Text", "Time", "Webhooks",
                "Zones",
            ], path: "Sources/Tasks"),

        .target(
            name: "Recorder",
            dependencies: [
                "BrokerProtocol", "Config", "Containers", "Crypto", "Formats", "JSON", "MQTT", "Mosquitto", "Net",
                "Rooms", "SQLite",
                "Signals", "Telemetry", "Text", "Time", "Tracks",
            ], path: "Sources/Recorder"),

        .target(name: "ConsoleFiles", path: "Sources/App/ConsoleFiles", exclude: ["web"]),
        .target(
            name: "Admin",
            dependencies: [
                "Config", "ConsoleFiles", "Containers", "Crypto", "Formats", "JSON", "Net", "Rooms", "Signals",
                "Telemetry", "Text", "Time",
            ], path: "Sources/App/Admin"),
        .target(
            name: "Gateway",
            dependencies: [
                "Admin", "BrokerConnections", "BrokerProtocol", "Config", "Doors", "Formats", "HTTPDoor", "JSON",
                "MQTT", "Mosquitto", "Net", "Posts", "Pusher", "Recorder", "Rooms", "Signals", "SocketIO", "Tasks",
                "Telemetry", "Text", "Time", "VideoSDK", "Zones",
            ], path: "Sources/App/Gateway"),
        .executableTarget(
            name: "gangway",
            dependencies: [
                "BrokerConnections", "Config", "Crypto", "Doors", "Formats", "Gateway", "JSON", "Signals", "Tasks",
                "Text", "Time", "Zones",
            ], path: "Sources/App/gangway"),

        .executableTarget(
            name: "gangway-bench", dependencies: ["CCjose", "CEpoll", "COpenSSL", "Crypto", "JSON", "Text", "Time"],
            path: "Benchmarks/gangway-bench"),
        .executableTarget(
            name: "Echo", dependencies: ["EngineIO", "JSON", "Net", "Signals", "SocketIO", "Telemetry", "Text"],
            path: "Tests/Echo"),
        .testTarget(
            name: "Unit",
            dependencies: [
                "BrokerConnections", "BrokerProtocol", "CMosquitto", "Config", "Containers", "Crypto", "Doors",
                "EngineIO", "Formats", "Gateway", "HTTPDoor", "JSON", "MQTT", "Mosquitto",
                "Net", "Posts", "Protobuf", "Pusher", "Rooms", "Signals", "SocketIO", "Tasks", "Telemetry", "Text",
                "Time",
                "Tracks", "VideoSDK", "Webhooks", "Zones",
            ], path: "Tests/Unit", exclude: ["Fixtures"]),
    ],
    swiftLanguageModes: [.v6]
)

for library in [
    "CSV", "Cjose", "Curl", "Epoll", "Event", "GEOS", "HTTPParser", "Mosquitto", "Nanopb", "OpenSSL", "SQLite", "Wslay",
    "YAML",
] {
    package.targets.append(.systemLibrary(name: "C" + library, path: "Sources/Base/C/" + library))
}

// Its program links only against libFuzzer. Outside `make fuzz` the rest is a test target, so that it keeps compiling.
let fuzzed: [Target.Dependency] = [
    "BrokerProtocol", "Config", "Crypto", "Doors", "EngineIO", "Formats", "Gateway", "HTTPDoor", "JSON", "MQTT", "Net",
    "Protobuf", "Pusher", "Rooms", "Signals", "SocketIO", "Tasks", "Text", "Time", "VideoSDK", "Zones",
]
package.targets.append(
    Context.environment["GANGWAY_FUZZ"] == nil
        ? .testTarget(name: "Fuzz", dependencies: fuzzed, exclude: ["main.swift"])
        : .executableTarget(name: "Fuzz", dependencies: fuzzed, path: "Tests/Fuzz", exclude: ["SeedTests.swift"])
)

for target in package.targets where target.type != .system {
    target.swiftSettings = [.treatAllWarnings(as: .error), .enableUpcomingFeature("ExistentialAny")]
    // One thread owns every object, so counting references needs no atomics. The benchmark alone has a second.
    if target.name != "gangway-bench" {
        target.swiftSettings?.append(
            .unsafeFlags(["-Xfrontend", "-assume-single-threaded"], .when(configuration: .release)))
    }
}
