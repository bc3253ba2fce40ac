<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <!-- For Task Scheduler. `lens-exporter install` fills in the user and the paths, and saves it as UTF-16. -->
  <RegistrationInfo>
    <Description>Prometheus exporter for Hermes Agent</Description>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger>
      <UserId>COMPUTER\hermes</UserId>
    </LogonTrigger>
    <!-- RestartOnFailure misses a program that starts and later dies. This starts it each minute, unless it runs. -->
    <TimeTrigger>
      <Repetition>
        <Interval>PT1M</Interval>
      </Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>COMPUTER\hermes</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <!-- No limit. The default ends a task after three days. -->
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <!-- Normal. At the default, which is low, a busy machine would leave it waiting with a file of Hermes open. -->
    <Priority>5</Priority>
    <RestartOnFailure>
      <Interval>PT1M</Interval>
      <Count>255</Count>
    </RestartOnFailure>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <!-- Unlike python.exe, pythonw.exe opens no console window. -->
      <Command>C:\Users\hermes\pipx\venvs\lens-exporter\Scripts\pythonw.exe</Command>
      <Arguments>-P -m lens_exporter serve --log.file C:\Users\hermes\AppData\Local\lens-exporter\lens-exporter.log</Arguments>
    </Exec>
  </Actions>
</Task>
