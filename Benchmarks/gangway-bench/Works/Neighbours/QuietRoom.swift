import Glibc
import Synchronization
import Time

/// Ten subscribers, a device that likes and a backend that triggers. They have a thread of their own, so that the time
/// which the generator spends on their neighbours is not taken for the gateway's.
final class QuietRoom {
    static let size = 10
    static let interval: Seconds = 0.05

    private let crowd: Crowd
    private let publisher: Publisher
    private let backend: Socket
    private var isTriggering = false
    private let isOver = Atomic(false)
    private var outcome = Result<[Seconds], any Error>.success([])

    init(_ ports: Ports) throws {
        crowd = try Crowd(of: Self.size, at: PusherDoor(), port: ports.subscribers)
        publisher = try Publisher(port: ports.broker)
        backend = try Socket(port: ports.subscribers)
    }

    /// Gives each delivery's time from when its like was due. Throws if one is missed, or a trigger fails.
    func watch(during body: () throws -> Void) throws -> [Seconds] {
        var thread = pthread_t()
        let start: @convention(c) (UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? = { context in
            guard let room = context.map({ Unmanaged<QuietRoom>.fromOpaque($0).takeUnretainedValue() }) else {
                return nil
            }
            room.outcome = Result { try room.likeUntilOver() }
            return nil
        }
        let code = pthread_create(&thread, nil, start, Unmanaged.passUnretained(self).toOpaque())
        guard code == 0 else { throw Failure(call: "starting a thread", code: code) }
        let disturbance = Result(catching: body)
        isOver.store(true, ordering: .relaxed)
        pthread_join(thread, nil)
        try disturbance.get()
        return try outcome.get()
    }

    private func likeUntilOver() throws -> [Seconds] {
        var latencies: [Seconds] = []
        var due = Clocks.now
        while !isOver.load(ordering: .relaxed) || publisher.published < 20 {
            Clocks.sleep(until: due)
            publisher.like()
            try crowd.receiveAll(from: publisher) { _ in latencies.append(Clocks.now - due) }
            due += Self.interval
            if isTriggering { try checkTrigger(waiting: false) } else { try trigger() }
        }
        if isTriggering { try checkTrigger(waiting: true) }
        return latencies
    }

    private func trigger() throws {
        try backend.send(Triggers.request(#"{"name":"ping","channels":["orders"],"data":"{}"}"#))
        isTriggering = true
    }

    private func checkTrigger(waiting: Bool) throws {
        let answer = try backend.receive(atMost: 512, waiting: waiting)
        isTriggering = answer.isEmpty
        guard answer.isEmpty || answer.starts(with: "HTTP/1.1 200".utf8) else {
            throw Failure("a trigger failed")
        }
    }
}
