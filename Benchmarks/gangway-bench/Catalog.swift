/// Everything that can be measured. A new work or peer is one file and one entry here.
enum Catalog {
    static var works: [any Work] {
        [
            Burst(), Paced(), Latency(noDelay: true), Latency(noDelay: false), Positions(), Triggers(), Idle(),
            Growth(), Viewers(), NamedRooms(), Neighbours(), Gateways(), Bystander(), Inputs(), Relay(), LiveStream(),
            Zones(), Backlog(), Batches(), Churn(), Tracks(),
        ]
    }

    static var peers: [any Peer] {
        [
            PusherDoor(), SocketIODoor(), HTTPDoor(), MosquittoListener(), Nchan(isEventStream: false),
            Nchan(isEventStream: true), NATS(),
        ]
    }

    static func trials(chosenBy options: Options) throws -> [(work: String, trial: Trial)] {
        let all = works.flatMap { work in work.trials(options).map { (work: work.name, trial: $0) } }
        let inWorks = try choose(options.works, from: all, kind: "work") { $0.work }
        let chosen = try choose(options.subjects, from: inWorks, kind: "subject") { $0.trial.subject }
        guard let baseline = options.baseline else { return chosen }
        return chosen.filter { !$0.trial.isRival }.flatMap { work, trial in
            [trial, trial.asBaseline(baseline)].map { (work: "\(work), \(trial.subject)", trial: $0) }
        }
    }

    private static func choose<Item>(
        _ names: [String], from items: [Item], kind: String, name: (Item) -> String
    ) throws -> [Item] {
        let known = Set(items.map(name))
        if let unknown = names.first(where: { !known.contains($0) }) {
            throw Failure("there is no \(kind) '\(unknown)'; choose from \(known.sorted().joined(separator: ", "))")
        }
        return items.filter { names.isEmpty || names.contains(name($0)) }
    }
}
