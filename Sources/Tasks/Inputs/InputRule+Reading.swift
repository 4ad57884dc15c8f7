import Formats
import JSON
import Signals
import Text
import Time

/// What a message says by a rule. A running input and `gangway try` both begin here.
extension InputRule {
    /// What one record says, and about which room.
    package struct Report {
        package var room = RoomName.lobby
        /// Which of the user's devices it is from.
        var device: String?
        /// Who is talking, whether or not they say anything of use.
        var speaker: UserID?
        package var readings: [Reading] = []
    }

    /// One part of a position whose parts come on sibling topics.
    package struct Field {
        /// What those topics have in common.
        let device: String
        package let name: String
        let value: JSONValue

        package var isCleared: Bool { value == .string("") }
    }

    package enum Message {
        case parent(isUp: Bool)
        case reports([Report])
        /// The report is what the message says by itself.
        case field(Field, Report)
    }

    package func read(
        _ payload: Bytes, at match: Match, settings: FleetSettings, now: Timestamp, memory: (any DeviceMemory)? = nil
    ) -> Message {
        let message = readPayload(payload, at: match, settings: settings, now: now, memory: memory)
        guard payload.isEmpty else { return message }
        switch message {
        case .parent: return message
        case .reports(let reports): return .reports(reports.map(\.withoutSignsOfLife))
        case .field(let field, let report): return .field(field, report.withoutSignsOfLife)
        }
    }

    private func readPayload(
        _ payload: Bytes, at match: Match, settings: FleetSettings, now: Timestamp, memory: (any DeviceMemory)?
    ) -> Message {
        let limits = settings.appLimits
        do throws(Refusal) {
            guard match.pattern != nil else {
                return .parent(
                    isUp: try SignalPayload.read(payload, as: .presence, user: .anonymous, limits: limits).body
                        == .presence(online: true))
            }
            if let reason = reasonToSkip(match) { return .reports([Report(readings: [.skipped(reason)])]) }
            if let prefix = settings.homeAssistant?.prefix, match.captures[.user] != nil,
                match.topic == prefix + "/status"
            {
                return .reports([Report(readings: [.skipped("this is Home Assistant's own status")])])
            }
            if match.captures[.field] == nil, payload.isEmpty, let cleared = clearing(at: match) {
                return .reports([cleared])
            }
            var document = try parse(payload, at: match, limits: limits)
            if let name = match.captures[.field] {
                if kind(at: match) == .location { return field(name, document, at: match) }
                document = JSONObject(fields: [.init(name, document)]).json
            }
            return .reports(reports(in: document, at: match, settings: settings, now: now, memory: memory))
        } catch {
            if let memory { format?.habits.noteUnreadable(match.topic, memory) }
            return .reports([talk(at: match, saying: .refused(error))])
        }
    }

    func reports(
        in document: JSONValue, at match: Match, settings: FleetSettings, now: Timestamp, memory: (any DeviceMemory)?
    )
        -> [Report]
    {
        var records: [JSONValue]?
        if let each {
            guard let found = each.value(in: document) else {
                return [talk(at: match, saying: .skipped("there is nothing at \(each)"))]
            }
            records = found.array ?? [found]
        } else if document.array == nil || !mapping.paths.contains(where: \.startsWithIndex) {
            records = (format ?? .gangway).records(in: document, of: kind(at: match))
        }
        guard records?.isEmpty != true else { return [talk(at: match, saying: .skipped("it has no records"))] }
        return (records ?? [document]).map { record in
            do throws(Refusal) {
                return try report(on: record, of: records == nil ? nil : document, at: match, settings, now, memory)
            } catch {
                return talk(at: match, saying: .refused(error))
            }
        }
    }

    private func parse(_ payload: Bytes, at match: Match, limits: AppLimits) throws(Refusal) -> JSONValue {
        let format = format ?? .gangway
        guard payload.count > limits.payloadSize, payload.opensAsJSON else {
            return try format.parse(payload, limits: limits)
        }
        return try JSONValue(fixes: payload, limits: limits) { document in
            each.map { $0.value(in: document)?.array } ?? format.records(in: document, of: kind(at: match))
        }
    }

    private func kind(at match: Match) -> Signal.Kind? { match.captures[.signal].flatMap(Signal.Kind.init) ?? signal }

    private func report(
        on record: JSONValue, of batch: JSONValue?, at match: Match, _ settings: FleetSettings, _ now: Timestamp,
        _ memory: (any DeviceMemory)?
    ) throws(Refusal) -> Report {
        var captures = match.captures
        let fields = format?.fields(of: record) ?? record
        let unmet = mapping.unmetCondition(in: fields, or: batch)
        for (placeholder, target) in [(.room, .room), (.user, .user), (.device, .device)]
            as [(NameTemplate.Placeholder, Mapping.Target)]
        where mapping.fields[target] != nil && captures[placeholder] == nil {
            do { captures[placeholder] = try mapping.text(of: target, in: fields, or: batch) } catch {
                guard unmet == nil else { continue }
                guard format?.lacksDecodedFields(record) == true else { throw error }
                return Report(readings: [.skipped(error.description)])
            }
        }
        if let unmet, (try? room(captures)) == nil { return Report(readings: [.skipped(unmet)]) }

        var report = Report(room: try room(captures), device: device(captures, on: match.topic))
        var context = settings.formatContext(for: report.room)
        context.topic = match.topic
        context.user = try id(captures)
        context.signal = kind(at: match)
        context.now = now
        context.mayAskForBirths = asksForBirths
        let readings = unmet.map { [.skipped($0)] } ?? read(record, context: context, memory: memory)
        for reading in readings {
            let reading = reading.refusal == .noFix ? .noFix : reading
            var flaw: Refusal?
            let finished = reading.changingSignal { flaw = finish(&$0, from: fields, of: batch, at: now) }
            report.readings.append(
                try named(finished).renamingUsers { id throws(Refusal) in try renamed(id, captures) })
            if let flaw { report.readings.append(.flaw(flaw)) }
        }
        let speaker =
            readings.lazy.compactMap(\.talker).first ?? (format ?? .gangway).speaker(of: record, context: context)
        return try hearing(speaker, in: report, captures)
    }

    private func read(_ record: JSONValue, context: FormatContext, memory: (any DeviceMemory)?) -> [Reading] {
        if format == nil, let kind = context.signal {
            do { return [try mapping.read(record, as: kind, user: context.user)] } catch { return [.refused(error)] }
        }
        let format = format ?? .gangway
        return format.read(record, context: context, mapping: mapping, memory: memory).map { reading in
            var reading = mapping.translate(reading)
            if format.habits.hasButtons, mapping.values.isEmpty, reading.signal?.body == .reaction(emoji: "single") {
                reading = reading.changingSignal { $0.body = .like() }
            }
            guard let wanted = context.signal, let kind = reading.kind, kind != wanted else { return reading }
            return .skipped("it is a \(kind), and this input takes only \(wanted)")
        }
    }

    /// Gives the reason why its time was left out, if it was.
    private func finish(_ signal: inout Signal, from record: JSONValue, of batch: JSONValue?, at now: Timestamp)
        -> Refusal?
    {
        signal.via = via
        signal.door = nil
        signal.name = signal.name ?? batch.flatMap { try? mapping.text(of: .name, in: $0) }
        signal.time = signal.time ?? batch.flatMap(mapping.time)
        if !mapping.kept.isEmpty, format?.habits.wrapsFields != true {
            signal.data = mapping.keptFields(of: record, or: batch)
        }
        return signal.time == nil ? mapping.unreadableTime(in: record) : signal.dropImplausibleTime(at: now)
    }

    /// The file's name wins over the device's own.
    private func named(_ reading: Reading) -> Reading {
        guard let id = reading.user, let name = names?.name(of: id.text) else { return reading }
        if case .name = reading { return .name(id, name) }
        return reading.changingSignal { $0.name = name }
    }

    /// With a timeout, whoever speaks is alive, even if they say nothing of use.
    private func hearing(_ id: UserID?, in report: Report, _ captures: TopicPattern.Captures) throws(Refusal) -> Report
    {
        guard let id, !report.readings.contains(where: \.isLeaving) else { return report }
        var report = report
        let speaker = try renamed(id, captures)
        report.speaker = speaker
        if timeout != nil, !report.readings.contains(where: { $0.kind == .presence }) {
            report.readings.insert(.signOfLife(speaker), at: 0)
        }
        if speaker != id, let name = names?.name(of: id.text) { report.readings.insert(.name(speaker, name), at: 0) }
        // So that a device does not join before the name that comes with its first report.
        if let name = report.readings.lazy.compactMap(\.signal?.name).first, case .signOfLife = report.readings[0] {
            report.readings.insert(.name(speaker, name), at: 0)
        }
        return report
    }

    /// For a message of which only the topic can be read.
    private func talk(at match: Match, saying reading: Reading?) -> Report {
        var report = Report(device: device(match.captures, on: match.topic), readings: [reading].compactMap { $0 })
        guard let room = try? room(match.captures), format?.namesSpeakerInPayload != true else { return report }
        report.room = room
        return (try? hearing(id(match.captures), in: report, match.captures)) ?? report
    }

    /// Nil where an empty payload means something else, such as a like.
    private func clearing(at match: Match) -> Report? {
        let holdsState = format?.habits.holdsState(match.topic) ?? false
        let isPlain = format == nil || format == .gangway || format == .text
        guard holdsState || isPlain && [.location, .presence].contains(kind(at: match)) else { return nil }
        guard let room = try? room(match.captures),
            let user = try? id(match.captures).map({ id throws(Refusal) in try renamed(id, match.captures) })
        else { return Report(readings: [.skipped("the topic was cleared, and names no device")]) }
        let isPresence = kind(at: match) == .presence
        let reading: Reading =
            isPresence ? .signal(Signal(.presence(online: false), user: user, via: via)) : .cleared(user)
        return Report(room: room, device: device(match.captures, on: match.topic), readings: [reading])
    }

    private func field(_ name: String, _ value: JSONValue, at match: Match) -> Message {
        guard mapping.usesForPosition(field: name) else {
            return .reports([
                talk(at: match, saying: .skipped("the field '\(name.excerpt)' is no part of the position"))
            ])
        }
        let device = [.room, .user, .device].map { match.captures[$0] ?? "" }.joined(separator: "/")
        let field = Field(device: device, name: name, value: value)
        guard field.isCleared else { return .field(field, talk(at: match, saying: nil)) }
        guard mapping.coordinate(inField: name) != nil || mapping.fields[.value]?.starts(at: name) == true,
            let cleared = clearing(at: match)
        else {
            return .field(Field(device: device, name: name, value: .null), talk(at: match, saying: nil))
        }
        return .field(field, cleared)
    }

    // MARK: Who and where

    /// Before a `user` with `{user}` in it is applied.
    private func id(_ captures: TopicPattern.Captures) throws(Refusal) -> UserID? {
        let fixed = user.flatMap { $0.mentions(.user) ? nil : $0 }
        guard fixed?.placeholders.allSatisfy({ captures[$0] != nil }) != false,
            let text = fixed?.filled(with: { captures[$0] }) ?? captures[.user]
        else { return nil }
        guard let id = UserID(text) else { throw Refusal(UserID.rule) }
        return id
    }

    private func room(_ captures: TopicPattern.Captures) throws(Refusal) -> RoomName {
        let text = room?.filled { captures[$0] } ?? captures[.room] ?? ""
        guard let room = RoomName(text) else { throw Refusal("'\(text.excerpt)': " + RoomName.rule) }
        return room
    }

    private func device(_ captures: TopicPattern.Captures, on topic: String) -> String? {
        (captures[.device] ?? format?.habits.device(topic))?.excerpt
    }
}

extension InputRule.Report {
    /// For an empty payload, which is somebody clearing a retained message unless it is a signal such as a like.
    fileprivate var withoutSignsOfLife: Self {
        guard !readings.contains(where: { $0.signal != nil }) else { return self }
        var report = self
        report.speaker = nil
        report.readings.removeAll { if case .signOfLife = $0 { true } else { false } }
        return report
    }
}

extension Reading {
    fileprivate var kind: Signal.Kind? { if case .signOfLife = self { .presence } else { signal?.kind } }

    fileprivate var talker: UserID? {
        if case .signOfLife(let user) = self { user } else { signal?.user }
    }

    fileprivate var isLeaving: Bool {
        if case .cleared = self { true } else { signal?.body == .presence(online: false) }
    }
}

extension [InputRule.Report] {
    /// With a batch's fixes oldest first.
    package func inOrderOfTime(now: Timestamp) -> Self {
        func time(of reading: Reading) -> Timestamp? { reading.signal.flatMap { $0.position == nil ? nil : $0.time } }
        guard count > 1 || first?.readings.count ?? 0 > 1 else { return self }
        let sorted = map { report in
            var report = report
            let places = report.readings.indices.filter { time(of: report.readings[$0]) != nil }
            guard places.count > 1 else { return report }
            let fixes = places.map { report.readings[$0] }.inOrderOfTime(now: now, time)
            for (place, fix) in zip(places, fixes) { report.readings[place] = fix }
            return report
        }
        return count == 1 ? sorted : sorted.inOrderOfTime(now: now) { $0.readings.lazy.compactMap(time).first }
    }
}
