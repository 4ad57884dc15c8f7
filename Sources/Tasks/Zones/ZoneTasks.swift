import Rooms

/// Has fixes judged against the zones while this gateway leads.
package final class ZoneTasks {
    private unowned let hub: Hub
    private weak var task: ZoneTask?

    package init(hub: Hub) {
        self.hub = hub
        let lateFixes = hub.tables.table(of: LateFixRecord.self)
        hub.visits.observe { [weak self] in
            if $0.isForeign { self?.task?.visitChanged($0.key, isByPerson: $0.message?.writer == .person) }
        }
        hub.zones.observe { [weak self] in if $0.value != $0.oldValue { self?.task?.zoneChanged($0.key) } }
        lateFixes.observe { [weak self] in if $0.isForeign { self?.task?.lateVisits.adopt($0.key) } }
        hub.feed.beforeEachCheckpoint { [weak self] in self?.task?.lateVisits.write() }
        // Even without zones, for the visits that an earlier configuration left.
        hub.whileLeading { [unowned self] in
            let started = ZoneTask(self.hub, lateFixes: lateFixes)
            task = started
            return started
        }
    }

    /// For after the hub has been given new rules.
    package func followRules() { if hub.standing == .leading { task?.followRules() } }
}
