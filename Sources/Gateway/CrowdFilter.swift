import Net
import Rooms
import Signals

/// Passes events on to one door, with the likes and reactions of each room that has a `crowd` rate thinned to it.
final class CrowdFilter: HubListener {
    var listeners: [any HubListener] = []
    var rates = RoomCatalog<Int>() { didSet { retireSamplersOfOldRates() } }

    private let loop: EventLoop
    private var samplers: [RoomName: CrowdSampler<HubEvent>] = [:]
    private lazy var timer = Timer(loop) { [unowned self] in tick() }

    init(_ loop: EventLoop) { self.loop = loop }

    func hear(_ event: HubEvent) {
        guard case .signal(let signal, let room, _) = event, signal.kind != .location, let rate = rates[room] else {
            return pass(event)
        }
        if samplers.isEmpty { timer.start(after: CrowdSampler<HubEvent>.interval) }
        let emoji = if case .reaction(let emoji) = signal.body { emoji } else { "" }
        if samplers[room, default: CrowdSampler(rate: rate)].admits(event, emoji: emoji, at: loop.now) { pass(event) }
    }

    private func tick() {
        for room in samplers.keys {
            samplers[room]?.tick(at: loop.now).forEach(pass)
            if samplers[room]?.isAtRest == true { samplers[room] = nil }
        }
        if !samplers.isEmpty { timer.start(after: CrowdSampler<HubEvent>.interval) }
    }

    private func retireSamplersOfOldRates() {
        for (room, sampler) in samplers where sampler.rate != rates[room] {
            samplers[room] = nil
            sampler.waiting.forEach(pass)
        }
    }

    private func pass(_ event: HubEvent) { for listener in listeners { listener.hear(event) } }
}
