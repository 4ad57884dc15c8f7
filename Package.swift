// swift-tools-version: 6.2
import PackageDescription

// Each target imports only from the groups below its own; docs/contributors/architecture.md gives the reasons.
let basics: [Target.Dependency] = ["JSON", "Time", "Containers", "Text"]
let core: [Target.Dependency] = basics + ["Signals"]
let edge: [Target.Dependency] = core + ["Rooms", "Formats", "Config", "Net", "Crypto", "Telemetry"]
let doors: [Target.Dependency] = ["Pusher", "SocketIO", "VideoSDK", "Web"]
let parts: [Target.Dependency] =
    edge + doors + ["Doors", "Admin", "Fleets", "Zones", "Bridge", "Presence", "Mosquitto", "MQTT"]

let package = Package(
    name: "gangway",
    products: [.executable(name: "gangway", targets: ["gangway"])],
    targets: [
        .executableTarget(name: "gangway", dependencies: parts + ["Gateway"]),
        .executableTarget(name: "gangway-bench", dependencies: basics + ["Crypto", "CCjose", "CEpoll", "COpenSSL"]),
        .testTarget(
            name: "Unit", dependencies: parts + ["Gateway", "EngineIO", "Protobuf", "Webhooks"], exclude: ["Fixtures"]),
        .executableTarget(name: "Echo", dependencies: edge + ["EngineIO", "SocketIO"], path: "Tests/Echo"),

        .target(name: "Gateway", dependencies: parts),

        .target(name: "Pusher", dependencies: edge + ["Doors", "Webhooks"]),
        .target(name: "SocketIO", dependencies: edge + ["Doors", "EngineIO"]),
        .target(name: "VideoSDK", dependencies: edge + ["Doors"]),
        .target(name: "Web", dependencies: edge + ["Doors"]),
        .target(name: "Admin", dependencies: edge + ["ConsoleFiles"]),
        .target(name: "Fleets", dependencies: edge + ["Presence", "MQTT", "Webhooks"]),
        .target(name: "Zones", dependencies: core + ["Rooms", "Config", "CGEOS"]),
        .target(name: "Bridge", dependencies: edge + ["Presence", "Mosquitto", "MQTT"]),

        .target(name: "Doors", dependencies: edge),
        .target(name: "Webhooks", dependencies: edge),
        .target(name: "Presence", dependencies: core + ["Rooms", "Formats", "MQTT", "Crypto"]),

        .target(name: "Rooms", dependencies: core + ["Formats", "MQTT"]),
        .target(name: "Formats", dependencies: core + ["Protobuf"]),
        .target(name: "Config", dependencies: core + ["Net", "Crypto", "CYAML", "CCSV"]),
        .target(name: "EngineIO", dependencies: basics + ["Net", "Crypto", "Telemetry"]),
        .target(
            name: "Mosquitto", dependencies: basics + ["MQTT", "Net", "Crypto", "Telemetry", "CMosquitto", "COpenSSL"]),

        .target(name: "Signals", dependencies: basics),
        .target(
            name: "Net",
            dependencies: basics + ["Crypto", "Telemetry", "CEvent", "COpenSSL", "CHTTPParser", "CWslay", "CCurl"]),

        .target(name: "ConsoleFiles", exclude: ["web"]),
        .target(name: "Telemetry", dependencies: basics),
        .target(name: "Crypto", dependencies: basics + ["COpenSSL", "CCjose"]),
        .target(name: "MQTT", dependencies: ["Text"]),
        .target(name: "Protobuf", dependencies: ["Text", "CNanopb"]),

        .target(name: "JSON", dependencies: ["Time", "Text"]),
        .target(name: "Time", dependencies: ["Containers", "Text"]),
        .target(name: "Containers"),
        .target(name: "Text", linkerSettings: [.linkedLibrary("m")]),

        .systemLibrary(name: "CEpoll", path: "Sources/C/Epoll"),
        .systemLibrary(name: "CCjose", path: "Sources/C/Cjose"),
        .systemLibrary(name: "CCurl", path: "Sources/C/Curl"),
        .systemLibrary(name: "CCSV", path: "Sources/C/CSV"),
        .systemLibrary(name: "CNanopb", path: "Sources/C/Nanopb"),
        .systemLibrary(name: "CEvent", path: "Sources/C/Event"),
        .systemLibrary(name: "CGEOS", path: "Sources/C/GEOS"),
        .systemLibrary(name: "CHTTPParser", path: "Sources/C/HTTPParser"),
        .systemLibrary(name: "CMosquitto", path: "Sources/C/Mosquitto"),
        .systemLibrary(name: "COpenSSL", path: "Sources/C/OpenSSL"),
        .systemLibrary(name: "CWslay", path: "Sources/C/Wslay"),
        .systemLibrary(name: "CYAML", path: "Sources/C/YAML"),
    ],
    swiftLanguageModes: [.v6]
)

// Its program links only against libFuzzer. Outside `make fuzz` the rest is a test target, so that it keeps compiling.
let fuzzed = parts + ["Gateway", "EngineIO", "Protobuf"]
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
