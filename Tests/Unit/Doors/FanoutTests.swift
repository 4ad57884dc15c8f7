import Telemetry
import Testing
import Text

@testable import Net

/// A peer whose kernel takes a random number of bytes at a time.
private final class FitfulPeer: Transport {
    let isSecure = false
    var room = 0
    var received = Bytes()

    func write(_ bytes: ArraySlice<UInt8>) -> Transfer {
        let count = min(room, bytes.count)
        received += bytes.prefix(count)
        room -= count
        return count > 0 ? .moved(count) : .wantsWrite
    }

    func read(into buffer: inout Bytes) -> Transfer { .wantsRead }
    func finishWriting() {}
    func close() {}
    func watcher(on: EventLoop, until: DescriptorWatcher.Readiness, handler: @escaping () -> Void) -> DescriptorWatcher?
    { nil }
}

@Test("Each socket gets just what it was sent, in order, whatever the audiences and its reading do", arguments: 0..<40)
func fanoutKeepsOrder(seed: Int) {
    var random = SeededGenerator(seed: seed)
    let network = Network(loop: EventLoop(), limits: NetLimits(), log: Log { _ in }, metrics: Metrics())
    let peers = (0..<5).map { _ in FitfulPeer() }
    let sockets = peers.map {
        WebSocket(Stream(socket: $0, peer: SocketAddress(ip: "127.0.0.1")!, network: network), isClient: false)
    }
    let audiences = (0..<3).map { _ in Audience(network.fanout) }
    var expected = peers.map { _ in [Bytes]() }
    func read(_ index: Int, bytes: Int) {
        peers[index].room = bytes
        sockets[index].stream.roomCame()
        while network.loop.finishTurn() {}
    }

    for number in 0..<300 {
        let (index, audience) = (random.number(0...4), random.pick(audiences))
        let text = Bytes("\(number)") + Bytes(repeating: 32, count: random.chance(0.03) ? 100_000 : 5)
        switch random.number(0...9) {
        case 0...1: audience.add(sockets[index])
        case 2: audience.remove(sockets[index])
        case 3:
            sockets[index].send(text: text)
            expected[index].append(text)
        case 4:
            audience.send(text: [SharedBytes(Bytes(text[..<2])), SharedBytes(Bytes(text[2...]))], to: sockets[index])
            expected[index].append(text)
        case 5: read(index, bytes: random.pick([0, 7, 300, 500_000]))
        default:
            let skipped = random.chance(0.4) ? [sockets[index]] : []
            audience.broadcast(text: text, except: skipped)
            for (other, socket) in sockets.enumerated() where audience.contains(socket) && !skipped.contains(socket) {
                expected[other].append(text)
            }
        }
    }
    for (index, peer) in peers.enumerated() {
        read(index, bytes: .max)
        let events = WebSocketReader(isClient: true).read(peer.received[...], maxMessageSize: 1 << 20)
        #expect(events == expected[index].map(WebSocketReader.Event.text), "socket \(index)")
    }
    #expect(!network.hasUnsentBytes)
}
