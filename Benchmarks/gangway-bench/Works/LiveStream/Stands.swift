import Time

/// All of a stream's apps, and the devices that like it.
final class Stands {
    private static let connectsAtOnce = 100

    let spectators: [Spectator]
    let publisher: Publisher
    /// By those who are not muted, from devices and apps alike.
    private(set) var acceptedLikes = 0
    var likesASecond = 0 { didSet { (likingSince, likesSent) = (Clocks.now, 0) } }
    var isTrollLiking = false
    private let port: UInt16
    private let witness: Subscriber
    private let poller = Poller()
    private let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 1 << 17, alignment: 1)
    /// One for each socket that the poller has ever been given.
    private var owners: [Spectator] = []
    private var likingSince: Seconds = 0
    private var likesSent = 0

    init(_ spectators: [Spectator], port: UInt16, broker: UInt16) throws {
        self.spectators = spectators
        self.port = port
        publisher = try Publisher(port: broker)
        witness = try Subscriber(port: broker, filter: "live/stream/like/#")
    }

    deinit { buffer.deallocate() }

    func run(for time: Seconds) throws {
        let end = Clocks.now + time
        try run(until: "time to pass") { Clocks.now >= end }
    }

    func run(until what: String, _ isOver: () throws -> Bool) throws {
        try wait(for: what, pausing: 0) {
            try reconnect()
            let end = Clocks.now + 0.02
            repeat {
                try like()
                try poller.forEachReadable(waitingMilliseconds: 2) { try owners[$0].read(using: buffer) }
            } while Clocks.now < end
            return try isOver()
        }
    }

    private func reconnect() throws {
        let now = Clocks.now
        for spectator in Array(spectators.lazy.filter { $0.returnsAt ?? .infinity <= now }.prefix(Self.connectsAtOnce))
        {
            try poller.add(spectator.connect(to: port))
            owners.append(spectator)
        }
    }

    private func like() throws {
        while likesSent < Int((Clocks.now - likingSince) * Double(likesASecond)) {
            likesSent += 1
            publisher.publish("", to: "live/stream/like/fan\(likesSent % 5000)")
            guard likesSent % 20 == 0 else { continue }
            spectators.randomElement()?.like()
            if isTrollLiking { publisher.publish(#"{"muted":true}"#, to: "live/stream/like/" + Spectator.troll) }
        }
        try publisher.exchange()
        try witness.receive { if !$0.starts(with: #"{"muted""#.utf8) { acceptedLikes += 1 } }
    }
}
