package io.weir.engine.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Import;

/**
 * Declares a {@code Telemetry} bean from the properties under {@code weir.}, binds it to Micrometer
 * and reports its health. Each bean gives way to one of the application's own.
 */
@AutoConfiguration
// In this order, because the others ask whether there is a Telemetry.
@Import({TelemetryBean.class, MicrometerBean.class, HealthBean.Boot3.class, HealthBean.Boot4.class})
public final class WeirAutoConfiguration {
  WeirAutoConfiguration() {}
}
