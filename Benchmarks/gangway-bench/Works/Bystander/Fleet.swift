/// Devices in rooms, each with a retained presence and a retained position.
final class Fleet {
    static let rooms = 1000
    static let roomSize = 100
    static let size = rooms * roomSize

    private let publisher: Publisher
    /// How many positions have been sent. Position n is of device n modulo `size`, and its latitude says n.
    private(set) var positionsSent = 0

    init(broker: UInt16) throws {
        publisher = try Publisher(port: broker)
        for device in 0..<Self.size {
            publisher.publish("online", to: Self.topic("presence", of: device), retained: true)
            queuePosition()
            if device % 10_000 == 0 { try publisher.finish() }
        }
        try publisher.finish()
    }

    func move(times count: Int, perSecond rate: Int) throws {
        try publisher.pace(0..<count, perSecond: rate) { _ in queuePosition() }
    }

    /// The current latitude of each device in a room, by its user id.
    func latitudes(inRoom room: Int) -> [String: Double?] {
        var latitudes: [String: Double?] = [:]
        for number in stride(from: room, to: positionsSent, by: Self.rooms) {
            latitudes["van\(number % Self.size)"] = Double(Self.latitude(number))
        }
        return latitudes
    }

    private func queuePosition() {
        let payload = #"{"lat":\#(Self.latitude(positionsSent)),"lon":4.8922}"#
        publisher.publish(payload, to: Self.topic("location", of: positionsSent % Self.size), retained: true)
        positionsSent += 1
    }

    private static func latitude(_ number: Int) -> String { "52.\(1_000_000 + number)" }

    private static func topic(_ signal: String, of device: Int) -> String {
        "live/r\(device % rooms)/\(signal)/van\(device)"
    }
}
