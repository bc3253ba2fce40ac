from lens_exporter.commands import main

main(prog_name="lens-exporter")
