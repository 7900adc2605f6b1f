package io.weir.cli.doctor;

import io.weir.cli.fleet.Diagnosis;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.Texts;
import io.weir.spi.Finding;
import io.weir.wire.FindingJson;
import java.time.Duration;
import java.util.List;

/** What the doctor would print, for the tests of other packages. */
public final class DoctorOutput {
  private DoctorOutput() {}

  public static List<Finding> findings(List<EndpointState> sources) {
    return Diagnosis.of(sources, Texts.THRESHOLDS).findings();
  }

  /** Returns the text after a watch of five seconds. */
  public static List<String> sentences(List<EndpointState> sources) {
    Diagnosis diagnosis = Diagnosis.of(sources, Texts.THRESHOLDS);
    return new WatchReport(diagnosis, diagnosis.findings(), Duration.ofSeconds(5)).lines();
  }

  public static String json(List<Finding> findings) {
    return FindingJson.of(findings);
  }
}
