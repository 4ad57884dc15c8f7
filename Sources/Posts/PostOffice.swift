import Rooms
import Telemetry

/// All of a gateway's receivers. What is sent to one is a row of a table until it has been delivered, so whoever leads
/// goes on where the last leader stopped.
///
/// Make it before the tasks that send, so that it starts before them and stops after them.
package final class PostOffice {
    private(set) var receivers: [PostReceiver] = []
    /// Only while this gateway leads.
    var task: PostTask?
    let orphaned: Counter
    private let log: Log
    private let metrics: Metrics

    package init(hub: Hub, log: Log, metrics: Metrics) {
        self.log = log
        self.metrics = metrics
        orphaned = metrics.counter("posts_orphaned", "Events that were given up because their rule had gone.")
        _ = hub.tables.table(of: QueueRecord.self)
        hub.tables.table(of: PostRecord.self).observe { [weak self] change in
            if change.isForeign { self?.task?.rowChanged(change) }
        }
        hub.feed.beforeEachCheckpoint { [weak self] in self?.writeGathered() }
        hub.whileLeading { [self, unowned hub] in
            let task = PostTask(of: self, hub: hub, log: log)
            self.task = task
            return task
        }
    }

    package var statuses: [PostReceiver.Status] { receivers.map(\.status) }

    private var queues: [PostQueue] { receivers.compactMap(\.queue) }

    /// Gives a receiver for each route, at the start and at every reload.
    package func setRoutes(_ routes: [Route], of family: Route.Family) -> [PostReceiver] {
        let former = receivers.filter { $0.family == family }
        let matches = QueueIdentity.match(routes.map(\.identity), to: former.map(\.route.identity))
        for receiver in former { receiver.removeMetrics(from: metrics) }
        for index in Set(former.indices).subtracting(matches.compactMap(\.self)) { task?.close(former[index]) }
        let present = zip(routes, matches).map { route, match in
            let receiver = match.map { former[$0] } ?? PostReceiver(route, of: family)
            receiver.route = route
            receiver.addMetrics(to: metrics)
            receiver.queue?.resume()
            return receiver
        }
        let others = receivers.filter { $0.family != family }
        receivers = family == .outputs ? present + others : others + present
        task?.followRoutes()
        return present
    }

    /// Writes the rows of the events that were gathering until the end of the turn.
    package func writeGathered() { for receiver in receivers { receiver.queue?.writeGathered() } }

    // MARK: Stopping

    /// Whether anything waits that a little more time could deliver.
    package var hasDeliverable: Bool { queues.contains { $0.count > 0 && !$0.isStopped } }
    package var isSending: Bool { queues.contains(where: \.isSending) }

    /// Cuts the pauses short, for a gateway that will soon be gone.
    package func hurry() { for queue in queues { queue.hurry() } }

    /// Begins no more requests, and strikes from the table all that has been delivered, or is from now on.
    package func hold() { for queue in queues { queue.hold() } }

    package func logWhatIsLeft() {
        for receiver in receivers {
            guard let queue = receiver.queue, queue.count > 0 else { continue }
            log.info(
                "\(receiver.family.part): \(queue.count) events for \(receiver.nameAndAddress) wait on the broker "
                    + "for the next leader")
        }
    }
}
