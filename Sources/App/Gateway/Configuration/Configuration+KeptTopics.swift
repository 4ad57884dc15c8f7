import BrokerProtocol
import Signals

extension Configuration {
    /// The signals that the broker is to keep for the leader's tasks while nobody leads.
    package var keptTopics: KeptTopics {
        var kept = KeptTopics()
        let audiences = roomRules.audiences
        for (room, rules) in audiences.named.map({ (Optional($0), $1) }) + [(nil, audiences.template)] {
            // A managed room's settings may ask for either.
            if rules?.keepsTotals == true || rules?.isManaged == true {
                kept.add(.like, in: room)
                kept.add(.reaction, in: room)
            }
            if rules?.remember ?? 0 > 0 || rules?.isManaged == true { kept.add(.presence, in: room) }
        }
        for room in zones.rooms { kept.add(.location, in: room) }
        for door in doors.all where door.module.reportsWhatAppsSend {
            kept.addWhatAppsSend(through: type(of: door.module).id)
        }
        fleets.addNeeds(to: &kept)
        return kept
    }
}
