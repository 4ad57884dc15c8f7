import Glibc

/// What a position costs in a room with many zones, beside the same in a room with none.
struct Zones: Work {
    private static let side = 100
    private static let devices = 10_000
    private static let rate = 5000
    /// In degrees: about 1.1 km from south to north.
    private static let spacing = 0.01

    let name = "zones"
    let summary =
        "10,000 devices send 5,000 positions a second among 10,000 zones, a tenth from inside, or among none"

    func trials(_ options: Options) -> [Trial] {
        let count = Self.side * Self.side
        let inFile = Trial(subject: "beside-\(count)", isRival: false) { stage in
            let features = (0..<count).map(Self.feature).joined(separator: ",")
            let path = try stage.write(
                #"{"type":"FeatureCollection","features":[\#(features)]}"#, toFile: "zones.geojson")
            return try run(options, settings: "rooms: { vans: { zones: { all: { file: '\(path)' } } } }", on: stage)
        }
        let made = [count, 0].map { made in
            Trial(subject: "beside-\(made)-made", isRival: made == 0) { stage in
                try run(options, settings: "rooms: { vans: { zones: {} } }", making: made, on: stage)
            }
        }
        return [inFile] + made
    }

    /// As for a delivery, every other one is for one device.
    private static func made(_ zone: Int) -> String {
        let centre = centre(of: zone)
        let users = zone % 2 == 0 ? "" : #","users":["van\#(zone)"]"#
        return #"{"lat":\#(centre.lat),"lon":\#(centre.lon),"radius":150\#(users)}"#
    }

    private static func centre(of zone: Int) -> (lat: Double, lon: Double) {
        (52 + Double(zone / side) * spacing, 4 + Double(zone % side) * spacing)
    }

    /// Twelve corners, and about 300 m across.
    private static func feature(_ zone: Int) -> String {
        let centre = centre(of: zone)
        let ring = (0...12).map { corner in
            let angle = Double(corner % 12) * .pi / 6
            return "[\(centre.lon + 0.002 * cos(angle)),\(centre.lat + 0.0014 * sin(angle))]"
        }
        let geometry = #"{"type":"Polygon","coordinates":[[\#(ring.joined(separator: ","))]]}"#
        return #"{"type":"Feature","id":\#(zone),"geometry":\#(geometry)}"#
    }

    /// Each device creeps north: every tenth within a zone, and the others along a street between zones.
    private static func payload(_ number: Int) -> String {
        let device = number % devices
        let centre = centre(of: device)
        let lat =
            centre.lat + (device % 10 == 0 ? 0 : Double(device % 7) * spacing / 7) + Double(number / devices % 100)
            * 1e-5
        let lon = centre.lon + (device % 10 == 0 ? 0 : spacing * (0.3 + Double(device % 10) * 0.04))
        return #"{"lat":\#((lat * 1e6).rounded() / 1e6),"lon":\#((lon * 1e6).rounded() / 1e6),"speed":13.5}"#
    }

    private func run(_ options: Options, settings: String, making zones: Int = 0, on stage: Stage) throws -> [Figure] {
        let count = options.messages ?? 50_000
        let ports = try stage.startGateway(settings)
        let gateway = try stage.server("gangway")
        let publisher = try Publisher(port: ports.broker)
        func send(_ numbers: Range<Int>) throws {
            try publisher.pace(numbers, perSecond: Self.rate) {
                publisher.publish(Self.payload($0), to: "live/vans/location/van\($0 % Self.devices)", retained: true)
            }
            try wait(for: "every position to be heard", pausing: 20_000) {
                try Metrics(port: ports.admin)[#"signals_total{signal="location"}"#] == Double(numbers.upperBound)
            }
        }
        try publisher.pace(0..<zones, perSecond: Self.rate) {
            publisher.publish(Self.made($0), to: "live/vans/zones/order-\($0)", retained: true)
        }
        try send(0..<Self.devices)
        try stage.waitUntilIdle()
        let before = gateway.cpu
        try send(Self.devices..<Self.devices + count)
        return [
            Figure(name: "gateway CPU for each", value: (gateway.cpu - before) / Double(count) * 1e6, unit: "µs"),
            Figure(name: "memory", value: gateway.residentBytes / 1e6, unit: "MB"),
        ]
    }
}
