package io.weir.engine.spring;

import io.weir.core.ExporterStatus;
import io.weir.core.Status;
import io.weir.core.Telemetry;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;

/**
 * A health indicator that is always up, since a restart cures no exporter and costs the application
 * its traffic. Trouble is in the details. Boot 4 moved the types, so each Boot has a class.
 */
final class HealthBean {
  private static final String NAME = "weirHealthIndicator";

  private HealthBean() {}

  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  static final class Boot3 {
    @Bean(NAME)
    @ConditionalOnMissingBean(name = NAME)
    @ConditionalOnSingleCandidate(Telemetry.class)
    @org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator(
        "weir")
    HealthIndicator indicator(Telemetry telemetry) {
      return () -> Health.up().withDetails(details(telemetry.status())).build();
    }
  }

  @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
  static final class Boot4 {
    @Bean(NAME)
    @ConditionalOnMissingBean(name = NAME)
    @ConditionalOnSingleCandidate(Telemetry.class)
    @org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator(
        "weir")
    org.springframework.boot.health.contributor.HealthIndicator indicator(Telemetry telemetry) {
      return () ->
          org.springframework.boot.health.contributor.Health.up()
              .withDetails(details(telemetry.status()))
              .build();
    }
  }

  private static Map<String, Object> details(Status status) {
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("state", status.state().name().toLowerCase(Locale.ROOT));
    details.put("exporters", status.exporters().stream().map(ExporterStatus::toString).toList());
    details.put("problems", status.problems());
    return details;
  }
}
