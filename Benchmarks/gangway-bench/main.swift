import Glibc

let options: Options
let trials: [(work: String, trial: Trial)]
do {
    options = try Options(CommandLine.arguments.dropFirst())
    trials = try Catalog.trials(chosenBy: options)
} catch {
    say("gangway-bench: \(error)\n\n\(Options.usage)")
    exit(2)
}
if options.wantsHelp {
    print(Options.usage)
    exit(0)
}

Socket.raiseDescriptorLimit()
var report = Report()
// Rounds are the outer loop, so that a busy spell on the machine does not fall on one subject alone.
for round in 1...options.rounds {
    for (work, trial) in trials {
        do {
            let figures = try Stage.with(trial.run)
            let measured = figures.filter { !$0.value.isNaN }.map(\.description)
            say("\(work), \(trial.subject), round \(round): \(measured.joined(separator: ", "))")
            report.add(figures, of: trial, work: work)
        } catch {
            say("gangway-bench: \(work), \(trial.subject): \(error)")
            exit(1)
        }
    }
}
print(report.text)
