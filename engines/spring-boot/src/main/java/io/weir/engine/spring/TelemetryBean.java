package io.weir.engine.spring;

import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.ConfigurableEnvironment;

final class TelemetryBean {
  @Bean
  @ConditionalOnMissingBean
  Telemetry weirTelemetry(ConfigurableEnvironment environment) {
    // Weir's shutdown hook would run beside Spring's, and close the agent under the requests that
    // a graceful shutdown lets finish. Spring closes its beans after them.
    Configuration base = Configuration.system().withDefault("close.at.exit", "no");
    return Telemetry.builder(environment.getProperty("spring.application.name", "application"))
        .configuration(WeirProperties.addTo(base, environment))
        .start();
  }
}
