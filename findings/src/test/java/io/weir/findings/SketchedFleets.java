package io.weir.findings;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Finding;
import io.weir.spi.Snapshot;
import io.weir.testing.Sketch;
import java.util.List;

/** A healthy fleet for a test to spoil, and what the rules find in it. */
abstract class SketchedFleets {
  static final Thresholds THRESHOLDS = new Thresholds(10e6, 500e3);

  final Sketch fleet = Sketch.healthy(3, 10);

  Finding only(String expected) {
    List<Finding> findings = findings(fleet);
    assertThat(names(findings)).containsExactly(expected);
    return findings.get(0);
  }

  static List<Finding> findings(Sketch sketch) {
    return findings(sketch.after(0), sketch.after(1));
  }

  static List<Finding> findings(Snapshot earlier, Snapshot later) {
    return Rules.findings(Fleet.of("host", earlier, later), THRESHOLDS);
  }

  static List<String> names(List<Finding> findings) {
    return findings.stream().map(f -> f.kind().label() + " " + f.culprit()).toList();
  }
}
