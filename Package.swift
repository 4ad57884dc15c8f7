// swift-tools-version: 6.2
import PackageDescription

// Each target imports only from the groups below its own; docs/architecture.md gives the reasons.
let core: [Target.Dependency] = ["Signals", "JSON", "Time", "Containers", "Text"]
let edge: [Target.Dependency] = core + ["Formats", "Net", "Crypto", "Telemetry"]
let parts: [Target.Dependency] =
    edge + ["Pusher", "SocketIO", "VideoSDK", "EngineIO", "Bridge", "Rooms", "Mosquitto", "MQTT"]

let package = Package(
    name: "gangway",
    products: [.executable(name: "gangway", targets: ["gangway"])],
    targets: [
        .executableTarget(name: "gangway", dependencies: parts + ["Gateway", "Config"]),
        .executableTarget(
            name: "gangway-bench", dependencies: ["Crypto", "JSON", "Time", "Text", "CEpoll", "COpenSSL"]),
        .testTarget(name: "Unit", dependencies: parts + ["Gateway", "Config", "Admin"], exclude: ["Fixtures"]),
        .executableTarget(name: "Echo", dependencies: edge + ["EngineIO", "SocketIO"], path: "Tests/Echo"),

        .target(name: "Gateway", dependencies: parts + ["Config", "Admin"]),

        .target(name: "Config", dependencies: parts + ["Admin", "CYAML"]),

        .target(name: "Admin", dependencies: edge + ["ConsoleFiles"]),
        .target(name: "Pusher", dependencies: edge),
        .target(name: "SocketIO", dependencies: edge + ["EngineIO"]),
        .target(name: "VideoSDK", dependencies: edge),
        .target(name: "Bridge", dependencies: edge + ["Rooms", "Mosquitto"]),

        .target(name: "Rooms", dependencies: core),
        .target(name: "Formats", dependencies: core),
        .target(name: "EngineIO", dependencies: ["Net", "Crypto", "Telemetry", "JSON", "Text"]),
        .target(
            name: "Mosquitto", dependencies: ["MQTT", "Net", "Crypto", "Telemetry", "Text", "CMosquitto", "COpenSSL"]),

        .target(name: "Signals", dependencies: ["JSON", "Time", "Text"]),
        .target(
            name: "Net",
            dependencies: [
                "Crypto", "Telemetry", "JSON", "Text", "CEvent", "COpenSSL", "CHTTPParser", "CWslay", "CCurl",
            ]),

        .target(name: "ConsoleFiles", exclude: ["web"]),
        .target(name: "Telemetry", dependencies: ["JSON", "Text"]),
        .target(name: "Crypto", dependencies: ["JSON", "Text", "COpenSSL"]),

        .target(name: "JSON", dependencies: ["Time", "Text"]),
        .target(name: "MQTT", dependencies: ["Text"]),

        .target(name: "Time", dependencies: ["Containers", "Text"]),
        .target(name: "Containers"),

        .target(name: "Text", linkerSettings: [.linkedLibrary("m")]),

        .systemLibrary(name: "CEpoll", path: "Sources/C/Epoll"),
        .systemLibrary(name: "CCurl", path: "Sources/C/Curl"),
        .systemLibrary(name: "CEvent", path: "Sources/C/Event"),
        .systemLibrary(name: "CHTTPParser", path: "Sources/C/HTTPParser"),
        .systemLibrary(name: "CMosquitto", path: "Sources/C/Mosquitto"),
        .systemLibrary(name: "COpenSSL", path: "Sources/C/OpenSSL"),
        .systemLibrary(name: "CWslay", path: "Sources/C/Wslay"),
        .systemLibrary(name: "CYAML", path: "Sources/C/YAML"),
    ],
    swiftLanguageModes: [.v6]
)

// Its program links only against libFuzzer. Outside `make fuzz` the rest is a test target, so that it keeps compiling.
package.targets.append(
    Context.environment["GANGWAY_FUZZ"] == nil
        ? .testTarget(name: "Fuzz", dependencies: parts + ["Config"], exclude: ["main.swift"])
        : .executableTarget(
            name: "Fuzz", dependencies: parts + ["Config"], path: "Tests/Fuzz", exclude: ["SeedTests.swift"])
)

for target in package.targets where target.type != .system {
    target.swiftSettings = [.treatAllWarnings(as: .error), .enableUpcomingFeature("ExistentialAny")]
}
